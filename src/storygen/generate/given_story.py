"""One of the user's own stories."""

from typing import NamedTuple


class GivenStory(NamedTuple):
    text: str
    id: str | None = None
    title: str | None = None
    url: str | None = None

    @property
    def source(self) -> dict[str, str | None]:
        return {"id": self.id, "title": self.title, "url": self.url}
