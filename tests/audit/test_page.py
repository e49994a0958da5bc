import shutil

import pytest
from made_tuples import save_jsonl

from storygen.audit.reporting import report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = '</script><!--<img src="x" onerror="document.title=1"><b>bold</b> &amp;'


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
def test_the_page_in_a_browser(tmp_path, rows, judged_run):
    sync_api = pytest.importorskip("playwright.sync_api")
    rows[0] |= {"anchor": f"{MARKUP} and the king lives on", "negative_outcome": f"{MARKUP} and the king dies"}
    rows[40]["positive"] = rows[30]["positive"]
    for row in rows[60:]:
        row["positive"] += " one <i>more</i> time now"
    report(save_jsonl(tmp_path / "<i>.jsonl", rows), out=tmp_path / "file.html")
    funnel = report(judged_run, out=tmp_path / "run.html")["funnel"]
    with sync_api.sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page, problems, requests = browser.new_page(offline=True), [], []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: requests.append(request.url))

        page.goto((tmp_path / "file.html").as_uri())
        texts = page.locator(".story .text")
        assert texts.first.text_content() == rows[0]["anchor"]
        assert page.locator("img, i, .text b").count() == 0
        assert [texts.last.locator(tag).text_content().strip() for tag in ("del", "ins")] == ["lives on", "dies"]
        assert page.locator(".heatmap").count() == 3
        page.click("[data-flag=exact_duplicates]")
        page.click("#next")
        assert page.text_content("#position") == "2 of 2: tuple 40, accepted"
        page.select_option("[name=finding]", "")
        page.select_option("[name=theme]", "Hubris")
        hubris = sum(row["configs"]["anchor"]["theme"] == "hubris" for row in rows)
        assert page.text_content("#position").startswith(f"1 of {hubris}:")

        page.goto((tmp_path / "run.html").as_uri())
        page.select_option("[name=verdict]", "rejected")
        assert page.text_content("#position").startswith(f"1 of {funnel['rejected']}:")
        assert page.locator(".story.failed").count() == 1
        for width, columns in ((1280, 5), (375, 1)):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert len({story.bounding_box()["x"] for story in page.locator(".story").all()}) == columns
    assert problems == []
    assert requests == [(tmp_path / name).as_uri() for name in ("file.html", "run.html")]
