"""From settings to a backend, importing only what it needs."""

from storygen.backends.base import Backend
from storygen.errors import require_extra
from storygen.recipe.recipe import Recipe


def make_backend(recipe: Recipe, side: str) -> Backend:
    """The writer or the judge, not yet opened."""
    if recipe.model(side).backend == "served":
        from storygen.backends.served import ServedBackend

        return ServedBackend(recipe, side)
    require_extra("local")
    if side == "writer":
        from storygen.backends.embedded.writer import EmbeddedWriter

        return EmbeddedWriter(recipe)
    if recipe.given:
        from storygen.backends.embedded.likeness import LikenessJudge

        return LikenessJudge(recipe)
    from storygen.backends.embedded.judge import EmbeddedJudge

    return EmbeddedJudge(recipe)
