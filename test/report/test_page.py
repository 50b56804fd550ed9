"""The page as an operator uses it, in headless Chromium."""

import csv
import json
import os
import shutil

import numpy as np
import pytest

webdriver = pytest.importorskip("selenium.webdriver")
if not shutil.which("chromedriver"):
    pytest.skip("this needs Chromium and its driver", allow_module_level=True)

from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.wait import WebDriverWait

from subt_detection.cli.main import main
from subt_detection.formats.pointcloud2 import decode_cloud
from subt_detection.paths import DEMO_BAG
from test.samples import LIDAR_TOPIC, confirmed_finds, demo_entries

_QUIET = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!-- $script, 'ü'"
FIND = {"id": 1, "label": "backpack", "score": 0.9, "center": [-1.5, 2, 0], "size": [1, 1, 1], "confirmed": True}
FIND |= {"orientation": [0, 0, 0, 1], "sightings": 3, "first_seen": 1.0, "last_seen": 2.0}


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    for name in [*_QUIET.split(), "disable-sync", "window-size=1400,900", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{name}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


class Page:
    def __init__(self, browser, downloads):
        self.browser, self._downloads = browser, downloads
        browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)})

    def open(self, folder):
        """Alone in a folder of its own."""
        self.browser.get(shutil.copyfile(folder / "report.html", self._downloads / "alone.html").as_uri())

    def __call__(self, selector):
        return self.browser.find_element("css selector", selector)

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def drag(self, selector):
        webdriver.ActionChains(self.browser).drag_and_drop_by_offset(self(selector), 60, 20).perform()

    def scroll(self, selector):
        webdriver.ActionChains(self.browser).scroll_from_origin(
            ScrollOrigin.from_element(self(selector)), 0, -120
        ).perform()

    def until(self, condition):
        WebDriverWait(self.browser, 60, 0.05).until(lambda _: condition())

    def saved(self, button, name):
        self(button).click()
        self.until(lambda: (self._downloads / name).exists() and (self._downloads / name).stat().st_size)
        return (self._downloads / name).read_text(encoding="utf-8-sig")


@pytest.fixture
def page(browser, tmp_path_factory):
    yield Page(browser, tmp_path_factory.mktemp("downloads"))
    assert browser.get_log("browser") == []  # no error, and no request that was blocked


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert main(["detect", str(DEMO_BAG), "--out", str(folder)]) == 0
    return folder


def report_of(folder, finds, **record):
    """With no more keys than the first release wrote."""
    (folder / "finds.json").write_text(json.dumps({"format": 1, "frame_id": "odom", "finds": finds} | record))
    assert main(["report", str(folder / "finds.json")]) == 0
    return folder


def test_the_list_the_map_and_the_facts_show_the_finds(page, demo):
    page.open(demo)
    finds = confirmed_finds(demo)
    names = [f"#{find['id']} {find['label'].replace('_', ' ')}" for find in finds]
    assert [row.text for row in page.all("#list .confirmed b")] == names
    assert page("#ground image").size["width"] > 300
    assert page("#ground polyline").size["width"] > 50
    pins = page.all("#pins .confirmed circle")[::-1]
    offsets = (
        np.array([[pin.rect["x"], -pin.rect["y"]] for pin in pins]),
        np.array([one["center"][:2] for one in finds]),
    )
    pixels, metres = (one[1:] - one[0] for one in offsets)
    np.testing.assert_allclose(pixels, metres * np.linalg.norm(pixels) / np.linalg.norm(metres), atol=2)
    pins[2].click()
    assert page("#name").text == names[2]
    for fact in (f"{finds[2]['score']:.2f}", f"Sightings\n{finds[2]['sightings']}", "2023-11-14 22:13:2", "odom"):
        assert fact in page("#facts").text


def test_the_points_turn_and_zoom_and_so_does_the_map(page, demo):
    page.open(demo)
    assert page.browser.execute_script("return viewer.points.length") > 300
    for selector in ("#viewer", "#map"):
        for move in (page.drag, page.scroll):
            before = page(selector).screenshot_as_png
            move(selector)
            page.until(lambda: page(selector).screenshot_as_png != before)  # noqa: B023


def test_verdicts_outlast_a_reload_and_only_the_accepted_are_saved(page, demo):
    page.open(demo)
    finds = confirmed_finds(demo)
    assert not page("#save-csv").is_enabled()
    for row, find in zip(page.all("#list .confirmed"), finds, strict=True):
        row.click()
        page("#reject" if find["label"] == "backpack" else "#accept").click()
    page.browser.refresh()
    accepted = [find for find in finds if find["label"] != "backpack"]
    rows = list(csv.DictReader(page.saved("#save-csv", "accepted.csv").splitlines()))
    assert [(row["label"], [float(row[axis]) for axis in "xyz"]) for row in rows] == [
        (find["label"], find["center"]) for find in accepted
    ]
    types = {"survivor": "Survivor", "casualty": "Survivor", "fire_extinguisher": "Fire Extinguisher"}
    assert json.loads(page.saved("#save-subt", "accepted.json")) == [
        dict(zip("xyz", find["center"], strict=True), type=types[find["label"]]) for find in accepted
    ]


def test_the_keyboard_does_it_too(page, tmp_path):
    page.open(report_of(tmp_path, [FIND, FIND | {"id": 2, "confirmed": False, "demoted": True}]))
    page("body").send_keys("r", webdriver.Keys.DOWN, "a")
    assert [row.text for row in page.all("#list small + small")] == ["rejected", "accepted"]
    assert page("#state").text.startswith("Demoted")


def test_a_verdict_does_not_pass_to_something_else_with_the_same_id(page, tmp_path):
    page.open(report_of(tmp_path, [FIND]))
    page("#reject").click()
    for centre, verdict in [([-1.4, 2, 0], "rejected"), ([5, 2, 0], "")]:
        page.open(report_of(tmp_path, [FIND | {"center": centre}]))
        assert page("#list small + small").text == verdict


@pytest.mark.parametrize("text", [MARKUP, "=cmd|' /C calc'!A0", "@SUM(A1)", "-2+3"])
def test_labels_and_frames_stay_text(page, tmp_path, text):
    page.open(report_of(tmp_path, [FIND | {"label": text}], frame_id=text, problems=[text]))
    assert (page("#name").text, page("#problems").text, page.all("img")) == (f"#1 {text}", text, [])
    assert page("#summary").text.endswith(text)
    page("#accept").click()
    (row,) = csv.DictReader(page.saved("#save-csv", "accepted.csv").splitlines())
    assert (row["label"], row["frame_id"], row["x"]) == (*[text if text == MARKUP else f"'{text}"] * 2, "-1.5")


def test_detections_in_files_are_shown_and_their_names_stay_text(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save(name := '=1+"<img src=x>.npy', decode_cloud(demo_entries(LIDAR_TOPIC)[5].message).points)
    assert main(["detect", name, "--out", "."]) == 0
    page.open(tmp_path)
    assert (page("#title").text, page("#map-pane").is_displayed(), page.all("img")) == (f"Finds: {name}", False, [])
    page("#accept").click()
    assert [row["source"] for row in csv.DictReader(page.saved("#save-csv", "accepted.csv").splitlines())] == [
        f"'{name}"
    ]


def test_an_empty_list_says_which_sensor_was_blind(page, tmp_path):
    page.open(report_of(tmp_path, [], clouds={"/lidar": {"no_pose": 7}, "/camera": {"ok": 3}}))
    assert page("#problems").text == "/lidar: no cloud could be searched"
    assert "/lidar: 0 searched, 7 no pose" in page("footer").text
    assert "never means that nobody is there" in page("footer").text
