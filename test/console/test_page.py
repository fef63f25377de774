"""Each part of the console, in a real browser."""

import subprocess

import numpy as np
import pytest

from served_flat import serve_flat
from support import need_program, wait_for
from vln_copilot_ros import load_policy

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)><b>den</b>"
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def policy():
    return load_policy("default")


@pytest.fixture
def served(policy, tmp_path):
    with serve_flat(policy, tmp_path / "map") as served:
        yield served


@pytest.fixture
def visit(browser, served):
    """Opens the console. It may ask nothing of another server, and may have no error."""
    contexts, trouble = [], []
    own = served.console.address.partition("/?")[0], "data:", "blob:"

    def open_page(prepare=bool, **device):
        contexts.append(context := browser.new_context(**device))
        page = context.new_page()
        page.on("request", lambda r: r.url.startswith(own) or trouble.append(r.url))
        for event in ("pageerror", "dialog"):
            page.on(event, trouble.append)
        prepare(page)
        page.goto(served.console.address)
        page.wait_for_selector("#places circle")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not trouble


def shows(page, selector, text):
    """Waits for an element that holds the text."""
    page.locator(selector, has_text=text).last.wait_for(timeout=120_000)
    return True


def say(page, words):
    page.fill("#say input", words)
    page.press("#say input", "Enter")


def open_place(page, place):
    page.locator(f"[data-place={place}]").click()
    page.wait_for_selector("#place:not([hidden])")


def test_a_conversation_with_a_question_back_and_the_copilot(visit, served):
    page = visit()
    say(page, "take me to the bedroom")
    assert shows(page, ".understood", "go to the bedroom")
    page.wait_for_selector(".reply[data-status=asked]")
    pictures = page.locator("#exchanges .picture")
    assert pictures.count() == 2
    pictures.nth(1).click()
    page.wait_for_selector(".reply[data-status=arrived]")
    assert served.flat.place.startswith("bedroom")
    say(page, "I am starving")
    assert shows(page, ".copilot", "go to the kitchen")
    assert shows(page, ".reply", "I am in the kitchen")


@pytest.mark.parametrize("device", [{}, PHONE], ids=["its key", "a tap"])
def test_stop_is_in_view_and_works_during_a_drive_whose_route_is_drawn(visit, served, device):
    page = visit(**device)
    served.flat.is_held = True
    say(page, "go to the kitchen")
    assert shows(page, "#plan text", "%")
    assert " " in page.get_attribute("#plan polyline", "points")
    for tab in ("search", "history", "health", "talk"):
        page.click(f"[data-tab={tab}]")
        box, window = page.locator("#stop").bounding_box(), page.viewport_size
        assert 0 <= box["y"] < 50
        assert box["x"] + box["width"] <= window["width"]
    start = served.flat.place
    page.tap("#stop") if device else page.press("#say input", "Escape")
    assert shows(page, ".reply[data-status=stopped]", "I have stopped")
    assert (served.flat.is_driving, served.flat.place) == (False, start)


def test_the_map_shows_the_home_and_each_button_of_a_place_works(visit, served):
    page = visit()
    assert {"Kitchen", "Bedroom"} <= {*page.locator("#labels text").all_text_contents()}
    assert page.locator("#places circle").count() == page.locator("#walls path").count() == 14
    assert page.get_attribute("#robot", "visibility") == "visible"
    open_place(page, "dining")
    page.wait_for_selector("#views .picture")
    page.click("#make-home")
    page.wait_for_selector("[data-place=dining].home")
    page.click("#go")
    page.wait_for_selector(".reply[data-status=arrived]")
    assert served.flat.place == "dining"

    open_place(page, "study")
    page.click("#keep-out")
    page.wait_for_selector("[data-place=study].closed")
    assert page.locator("#places .closed").count() == 1
    page.click("#go")
    assert shows(page, ".reply[data-status=declined]", "stay out of")
    open_place(page, "study")
    page.click("#keep-out")
    page.wait_for_selector("[data-place=study]:not(.closed)")

    page.click("#forget")
    assert "for good?" in page.inner_text("#forget")
    page.click("#forget")
    page.wait_for_selector("[data-place=study]:not(.frontier)", state="detached")
    assert not any(p.stood_on for p in served.robot.list_map().places.places if p.id == "study")


def test_markup_in_a_name_or_an_instruction_stays_text(visit):
    page = visit()
    open_place(page, "living")
    page.fill("#naming input", MARKUP)
    page.press("#naming input", "Enter")
    assert shows(page, "#place h2", MARKUP)
    assert shows(page, "#labels text", MARKUP)
    page.click("#go")
    assert shows(page, ".reply", MARKUP)
    say(page, MARKUP)
    assert shows(page, ".said", MARKUP)
    page.click("[data-tab=history]")
    assert shows(page, "#past li", MARKUP)
    assert page.locator("img[src=x]").count() == 0
    assert page.locator("b", has_text="den").filter(has_not_text="<b>").count() == 0


def test_search_gives_pictures_with_where_and_when(visit):
    page = visit()
    page.click("[data-tab=search]")
    for words, note in (("guitar", "Pictures that fit"), ("canoe", "No picture fits")):
        page.fill("#find input", words)
        page.press("#find input", "Enter")
        assert shows(page, "#found-note", note)
        if words == "guitar":
            assert "The home office" in (found := page.inner_text("#found"))
            assert "days ago" in found
            assert page.locator("#marks circle").count() == 1


def test_history_opens_a_report_and_takes_a_correction(visit, served):
    page = visit()
    say(page, "I am starving")
    page.wait_for_selector(".reply[data-status=arrived]")
    page.click("[data-tab=history]")
    latest = page.locator("#past li", has_text="I am starving")
    with page.expect_popup() as report:
        latest.get_by_text("Report").click()
    assert shows(report.value, "#instruction", "I am starving")
    latest.get_by_text("That was right").click()
    assert shows(page, "#toast", "leads there")
    latest.get_by_text("Correct it").click()
    with page.expect_response("**/command*"):
        page.click("[data-place=dining]")
    page.click("[data-tab=talk]")
    say(page, "I am starving")
    page.locator(".reply[data-status=arrived]").nth(1).wait_for()
    assert served.flat.place == "dining"


def test_the_camera_and_health(visit, served):
    page = visit()
    served.board.show(lambda: np.zeros((60, 80, 3), np.uint8))
    page.wait_for_selector("#camera img")
    wait_for(lambda: page.eval_on_selector("#camera img", "image => image.naturalWidth") == 80)
    say(page, "go to the kitchen")
    assert shows(page, "#camera figcaption", "A ")
    served.board.report("panorama", 1, "the camera on `eye` is dark", "40%", lasting=True)
    served.board.report("motion", 0, "OK")
    page.click("[data-tab=health]")
    assert shows(page, "#parts li", "The camera on eye is dark")
    assert shows(page, "#battery", "40%")
    assert shows(page, "#parts li", "Has stopped answering")


def test_a_dropped_connection_is_told_and_mended_and_nothing_is_sent_twice(visit, served):
    sockets, is_down = [], []

    def relay(socket):
        if not is_down:
            sockets.append(socket)
            socket.connect_to_server()

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page = visit(lambda page: page.route_web_socket("**/live*", relay))
    is_down.append(True)
    sockets[0].close()
    assert shows(page, "#state", "Out of touch")
    page.route("**/command*", lose_the_answer)
    say(page, "go to the kitchen")
    assert shows(page, "#toast", "it may not have heard that")
    is_down.clear()
    page.wait_for_selector("#lost", state="hidden")
    assert shows(page, ".reply", "I am in the kitchen")
    assert [past.instruction for past in served.robot.episodes(9)].count("go to the kitchen") == 1


def test_a_wrong_token_shows_nothing(browser, served):
    page = browser.new_page()
    assert page.goto(served.console.address + "x").status == 401
    assert page.inner_text("body") == "open the whole address that the console printed"


def test_another_sites_page_commands_nothing_even_with_the_token(browser, served, server):
    attempt = """async (address) => {
      const body = JSON.stringify({ id: "1", do: "say", words: "go to the kitchen" });
      await fetch(address.replace("/?", "/command?"), { method: "POST", mode: "no-cors", body });
      const socket = new WebSocket(address.replace("http", "ws").replace("/?", "/live?"));
      return new Promise((end) => (socket.onopen = socket.onerror = ({ type }) => end(type)));
    }"""
    page = browser.new_page()
    page.goto(server.url)
    assert page.evaluate(attempt, served.console.address) == "error"
    assert not served.board.talk()


def test_speech_is_written_down_shown_and_followed(launch_chromium, policy, tmp_path):
    espeak, sound = need_program("eSpeak NG", "espeak-ng"), tmp_path / "speech.wav"
    words = '<break time="2s"/>Take me to the dining room.'
    command = [espeak, "-m", "-v", "en-us", "-s", "140", "-w", sound, words]
    subprocess.run(command, check=True, timeout=60)
    browser = launch_chromium(
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={sound}%noloop",
    )
    with serve_flat(policy, tmp_path / "map", voice="default") as served:
        page = browser.new_page()
        page.goto(served.console.address)
        page.hover("#speak")
        page.mouse.down()
        page.wait_for_selector("#speak[aria-pressed=true]")
        page.wait_for_timeout(7000)
        page.mouse.up()
        assert shows(page, ".said", "to the dining room")
        page.wait_for_selector(".reply[data-status=arrived]")
        assert served.flat.place == "dining"
    browser.close()
