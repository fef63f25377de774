"""Records the README's animation: the console, during the first instructions of the demo's tour.

It needs Chromium. The robot's time runs four times as fast as a real one's, and the animation
doubles that.
"""

import argparse
import re
import shutil
import subprocess
import sys
import time
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from vln_copilot_ros.cli.demo import _TOUR

FRAME_S = 0.4
HELD_FRAMES = 9  # For which a reply stays, to be read.
REPLY_S = 300


def take_frame(page: Page) -> Image.Image:
    due = time.monotonic() + FRAME_S
    frame = Image.open(BytesIO(page.screenshot())).convert("RGB")
    time.sleep(max(due - time.monotonic(), 0))
    return frame


def film(page: Page) -> list[Image.Image]:
    frames = []
    page.wait_for_selector("#camera img")
    for number, instruction in enumerate(_TOUR[:-1], 1):  # The last searches the whole house.
        page.fill("#say input", instruction)
        frames += [take_frame(page)] * 4
        page.press("#say input", "Enter")
        deadline = time.monotonic() + REPLY_S
        while page.locator('.reply:not([data-status=""])').count() < number:
            if time.monotonic() > deadline:
                sys.exit(f"no reply came to {instruction!r}")
            frames.append(take_frame(page))
        page.wait_for_timeout(1500)
        frames += [take_frame(page)] * HELD_FRAMES
    return frames


def save(frames: list[Image.Image], out: Path) -> None:
    """With one palette for all frames, only what changes is stored."""
    samples = frames[:: len(frames) // 8]
    sheet = Image.new("RGB", (frames[0].width, frames[0].height * len(samples)))
    for row, frame in enumerate(samples):
        sheet.paste(frame, (0, row * frame.height))
    palette = sheet.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=3)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(out, save_all=True, append_images=rest, duration=500 * FRAME_S, loop=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/demo.gif"))
    out = parser.parse_args().out
    command = [sys.executable, "-m", "vln_copilot_ros", "demo", "--console", "--console-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            if not (address := re.search(r"http\S+", demo.stdout.readline())):
                sys.exit("the demo did not start")
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1080, "height": 640})
                page.goto(address[0])
                save(film(page), out)
        finally:
            demo.terminate()
    print(f"wrote {out}: {out.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
