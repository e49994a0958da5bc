import pytest

from storygen import StorygenError
from storygen.recipe.prompts import Prompt


def rendered(tmp_path, source):
    (tmp_path / "a.jinja").write_text(source)
    return Prompt.read(tmp_path / "a.jinja").render({"names": ["a", "b"]})


@pytest.mark.parametrize(
    "source",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% set r = range(9999) %}{% for a in r %}{% for b in r %}{% for c in r %}{% endfor %}{% endfor %}{% endfor %}",
        "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(60) }}",
        "{% for a in range(9) recursive %}{{ loop(range(9)) if loop.depth < 30 }}{% endfor %}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ 'x' * 10000000000 }}",
    ],
)
@pytest.mark.slow
def test_an_endless_template_is_stopped(tmp_path, source):
    with pytest.raises(StorygenError, match=r"a\.jinja: it takes over 100,000 steps"):
        rendered(tmp_path, source)


def test_ordinary_loops_and_sums_are_untouched(tmp_path):
    source = "{% for n in names %}{{ n * 2 }}{{ loop.length }}{{ ',' if not loop.last }}{% endfor %} {{ 2 ** 3 * 1.5 }}"
    assert rendered(tmp_path, source) == "aa2,bb2 12.0"
