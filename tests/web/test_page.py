"""The real page, in a real browser, from the real command."""

import base64
import re
import shutil
import subprocess
import sys

import cv2
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from sklearn.base import clone

from embryokit.batch import run_batch
from embryokit.classification import GAMLPClassifier
from embryokit.pipelines import save_model

CHROMIUM = shutil.which("chromium")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, data] of files) {
    dataTransfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
  }
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on the PATH")
# Only a failing test waits this long. The default of five seconds is short on a busy machine.
PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture
def model(grader, blastocysts):
    networks = GAMLPClassifier(
        population_size=3, n_generations=1, transfers=["tansig"], random_state=0
    )
    model = clone(grader).set_params(classifier__estimator__estimator=networks).fit(*blastocysts)
    model.embryokit_best = 1
    return model


@pytest.fixture
def server(model, tmp_path):
    save_model(model, tmp_path / "model.joblib")
    command = ["embryokit", "serve", "--model", tmp_path / "model.joblib", "--port", "0"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([sys.executable, "-m", *command], **output) as process:
        yield process
        process.kill()


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        page = browser.new_page(viewport={"width": 390, "height": 844})
        page.set_default_timeout(PATIENCE)
        yield page
        browser.close()


def test_grading_on_a_phone_sized_page(model, server, page, images, tmp_path):
    address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
    requests, faults = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    # The browser is told to hand over file dialogs without waiting, so a key press could win.
    page.on("filechooser", lambda chooser: None)
    page.goto(address)
    expect(page.locator("header")).to_contain_text("For research, not clinical decisions")

    names = ["<img src=x>.png", "=A1.png", "胚 é.png", f"{'long' * 30}.png", "blurred.png"]
    pixels = [*images[:4], cv2.GaussianBlur(images[0], (0, 0), 2)]
    data = [cv2.imencode(".png", image)[1].tobytes() for image in pixels]
    expected = run_batch(model, pixels).assign(file=names)
    expect(page.locator("#choose")).to_be_enabled()
    page.keyboard.press("Tab")
    expect(page.locator("#choose")).to_be_focused()
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    files = zip(names, data, strict=True)
    chooser.value.set_files([{"name": n, "mimeType": "image/png", "buffer": d} for n, d in files])
    expect(page.get_by_role("status")).to_contain_text("Graded 4 of 5")

    ranked = expected.assign(mean=expected.p_2 + 2 * expected.p_3).sort_values(["grade", "mean"])
    best, cards, details = ranked.iloc[0], page.locator(".card button"), page.locator("#details")
    expect(cards).to_have_text(ranked["file"].tolist())
    expect(details.locator(".grade")).to_have_text(f"Grade {best['grade']}")
    expect(details.locator(".bars").first).to_contain_text(f"{best['p_1']:.0%}")
    expect(details.locator(".votes h4")).to_have_count(3)
    expect(details.locator("tbody tr").first).to_contain_text(re.compile(r"zona.* to "))
    page.evaluate("Promise.all([...document.images].map((image) => image.decode()))")
    expect(details.get_by_role("img")).to_have_count(3)
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 844})
        expect(page.locator("html")).to_have_js_property("clientWidth", width)
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.get_by_text("Reverse the order").click()
    expect(cards.nth(3)).to_have_text(best["file"])
    cards.last.press("Enter")
    expect(details).to_be_focused()
    expect(details).to_contain_text(f"No grade: {expected['status'].iloc[-1]}")
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    table = pd.read_csv(download.value.path())
    assert table["file"].tolist() == [names[0], "'=A1.png", *names[2:]]
    assert table["p_1"][:4].tolist() == pytest.approx(expected["p_1"][:4].tolist(), abs=1e-6)

    page.evaluate(DROP, [(f"{name}.png", base64.b64encode(data[0]).decode()) for name in "abc"])
    expect(cards).to_have_count(3)
    page.get_by_label("These are planes of one embryo").check()
    expect(details).to_contain_text("As given: 3 planes")

    assert faults == []
    assert {url for url in requests if not url.startswith((address, "data:", "blob:"))} == set()
    server.terminate()
    assert ".png" not in server.stdout.read()
    page.get_by_label("These are planes of one embryo").uncheck()
    expect(page.get_by_role("alert")).to_contain_text("Is the server still running?")
    expect(details).to_be_hidden()
