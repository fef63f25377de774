"""The report, in a real browser."""

import json
from xml.etree import ElementTree

import pytest

from bags import record
from support import ROOT, SCAN, read, row, write
from vln_copilot_ros.reports.layout import Layout

MARKUP = "</script><img src=x onerror=alert(1)><b>bold</b> <!-- &amp; $x^$"


@pytest.fixture
def visit(browser):
    """Opens a page with no network. It may neither ask for anything nor have an error."""
    context, trouble = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
    for event in ("pageerror", "dialog", "console"):
        page.on(event, trouble.append)
    yield lambda path: page.goto(path.as_uri()) and page
    context.close()
    assert not trouble


@pytest.fixture
def run(cli, house, tmp_path):
    captions = read(house / f"captions/{SCAN}.json")
    captions["bathroom"]["12"]["global_cap"] = MARKUP
    write(house / f"captions/{SCAN}.json", captions)
    # The second fails, whether or not the parser takes it: the stove is at neither of its ends.
    to_stove = ["bedroom", "hall2", "hall1", "kitchen"]
    rows = [row(id=1, objId=2), row(to_stove, [f"go to the toilet {MARKUP}"], id=2, objId=1)]
    options = ["--episodes", write(tmp_path / "mine.json", rows), "--policy", "match"]
    cli("eval", "--data", house, *options, "--out", tmp_path / "run")
    return tmp_path / "run"


@pytest.mark.browser
def test_failures_come_first_markup_is_text_and_the_controls_work(cli, run, visit):
    cli("report", run)
    page = visit(run / "report.html")
    labels = page.locator("#episodes small").all_inner_texts()
    assert [label.partition(" · ")[0] for label in labels] == ["failure 2_0", "success 1_0"]
    assert MARKUP in page.inner_text("#instruction")
    assert MARKUP in page.inner_text("#episodes")
    assert page.locator("img").count() == 0
    page.select_option("#show", "Successes")
    page.click("#episodes button")
    assert page.inner_text(".action") == "Stops here"
    assert MARKUP in page.inner_text(".views")
    outcome = read(run / "outcomes.json")[0]
    assert page.inner_text(".reply") == f"arrived\n{outcome['reply']}"
    assert page.locator("img").count() == 0
    page.fill("#step", "2")
    assert page.inner_text(".action") == "Goes to hall2"
    assert "bits" in page.inner_text("#runs")
    page.fill("#words", "TOWEL attic")
    assert page.inner_text("#count") == "0 of 2 episodes"
    for form, start in (("SVG", b"<svg"), ("PNG", b"\x89PNG")):
        with page.expect_download() as saving:
            page.click(f"text=Save {form}")
        assert saving.value.path().read_bytes().startswith(start)


@pytest.mark.browser
def test_a_reply_is_text_and_an_episode_needs_neither_steps_nor_a_status(cli, run, visit):
    lines = [json.loads(line) for line in (run / "trace.jsonl").read_text().splitlines()]
    older, unmoved = (line for line in lines if line["kind"] == "episode")
    del older["status"], older["reply"]
    unmoved |= {"status": "not_found", "reply": MARKUP, "moves": [], "path": ["kitchen"]}
    (run / "trace.jsonl").write_text("\n".join(map(json.dumps, lines)))
    cli("report", run)
    page = visit(run / "report.html")
    assert page.inner_text(".reply") == f"not found\n{MARKUP}"
    assert page.locator("#episodes small").first.inner_text() == "failure 2_0 · not found"
    page.click("#episodes button:last-child")
    assert page.locator(".reply, img").count() == 0


@pytest.mark.browser
def test_two_runs_open_at_the_step_where_they_part(cli, house, visit, tmp_path):
    cli("replay", record(tmp_path / "bag", house), "--min-confidence", 1, "--out", tmp_path)
    page = visit(tmp_path / "report.html")
    assert page.inner_text("#parting") == "The two runs part at step 5."
    assert page.locator(".action").all_inner_texts() == ["Gives up", "Stops here"]
    assert "open-loop" in page.inner_text("#summary")


@pytest.mark.browser
def test_3521_episodes_open(cli, run, visit):
    lines = [json.loads(line) for line in (run / "trace.jsonl").read_text().splitlines()]
    episode = next(line for line in lines if line["kind"] == "episode")
    lines += [episode | {"id": str(n), "moves": episode["moves"] * 3} for n in range(3519)]
    (run / "trace.jsonl").write_text("\n".join(map(json.dumps, lines)))
    cli("report", run)
    assert visit(run / "report.html").inner_text("#count") == "3,521 of 3,521 episodes"


def test_a_route_is_drawn_for_a_paper(cli, run):
    cli("report", run, run, "--route", "2_0")
    assert "<b>bold</b>" in "".join(ElementTree.parse(run / "route.svg").getroot().itertext())
    cli("report", run, "--route", "1_0", "--out", run / "a.PNG")
    assert (run / "a.PNG").read_bytes().startswith(b"\x89PNG")
    assert "no episode '3'; its first is '1_0'" in cli("report", run, "--route", 3, status=2)


def test_a_trace_of_format_1_opens_even_if_cut_short_and_a_later_one_is_refused(cli, tmp_path):
    text, trace = (ROOT / "test/trace_format_1.jsonl").read_text(), tmp_path / "trace.jsonl"
    trace.write_text(text[:-9])
    cli("report", tmp_path)
    assert '"instruction":"go to the bathroom"' in (tmp_path / "report.html").read_text("utf-8")
    trace.write_text(text.replace('"sight"', '"sigh"'))
    assert "damaged at line" in cli("report", tmp_path, status=2)
    trace.write_text(text.replace('"format_version":1', '"format_version":2'))
    assert "trace format 2" in cli("report", tmp_path, status=2)


def test_stairs_make_no_floors_of_their_own():
    heights = [1.5] * 5 + [2.2, 3.0, 3.9] + [4.5] * 4
    layout = Layout({str(i): (0, 0, z) for i, z in enumerate(heights)})
    assert list(layout.floors().values()) == [0] * 7 + [1] * 5
