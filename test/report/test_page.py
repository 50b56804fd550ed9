"""The page as an operator uses it, in headless Chromium."""

import csv
import json
import os
import shutil
from base64 import b64decode, b64encode
from functools import reduce
from io import BytesIO
from itertools import combinations

import numpy as np
import pytest
from PIL import Image, ImageColor

webdriver = pytest.importorskip("selenium.webdriver")
if not shutil.which("chromedriver"):
    pytest.skip("this needs Chromium and its driver", allow_module_level=True)

from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.wait import WebDriverWait

from subt_detection.cli.main import main
from subt_detection.detectors.detection import Detection
from subt_detection.formats.pointcloud2 import Sweep, decode_cloud
from subt_detection.report.loose import LooseDetections
from subt_detection.report.page import page as page_text
from subt_detection.report.runs import Run
from subt_detection.tracking.floor_view import CREDIT
from subt_detection.tracking.result import Result
from subt_detection.tracking.scene_file import SavedScene
from test.samples import LIDAR_TOPIC, confirmed_finds, demo_entries
from test.saved_runs import FIND, saved_run

_QUIET = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!-- $script, 'ü'"
PERSON = FIND | {"id": 2, "label": "survivor", "center": [4, 2, 0]}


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

    def open(self, folder, name="alone.html"):
        """Opens a copy of the folder's page, with none of the run's other files beside it."""
        self.browser.get(shutil.copyfile(folder / "report.html", self._downloads / name).as_uri())

    def resize(self, width, height, *, is_phone=False):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": is_phone}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": is_phone})

    def verdicts(self):
        return [row.text for row in self.all("#list small + small")]

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def click_at(self, element, right_px=0):
        """Clicks whatever lies on top at the element's middle, as a mouse does."""
        actions = webdriver.ActionChains(self.browser, duration=0)
        actions.move_to_element_with_offset(element, right_px, 0).click().perform()

    def shows(self, selector):
        """Returns whether all of the element is in the window, with nothing over its middle."""
        script = """const {left, top, right, bottom} = arguments[0].getBoundingClientRect();
            return left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight + 1
                && arguments[0].contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2))"""
        return self.browser.execute_script(script, self(selector))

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

    def saved_file(self, button, ending):
        self(button).click()
        self.until(lambda: any(path.stat().st_size for path in self._downloads.glob(f"*_{ending}")))
        return next(self._downloads.glob(f"*_{ending}"))

    def saved(self, button, ending):
        return self.saved_file(button, ending).read_text(encoding="utf-8-sig")

    def saved_rows(self):
        return list(csv.DictReader(self.saved("#save-csv", "accepted.csv").splitlines()))


@pytest.fixture
def page(browser, tmp_path_factory):
    page = Page(browser, tmp_path_factory.mktemp("downloads"))
    page.resize(1400, 800)
    yield page
    browser.execute_script("try { localStorage.clear() } catch {}")
    assert browser.get_log("browser") == []  # no error, and no request that was blocked


def report_of(folder, finds, **record):
    assert main(["report", str(saved_run(folder, finds, **record) / "finds.json")]) == 0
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
    page.click_at(pins[2])
    assert page("#name").text == names[2]
    for fact in (f"{finds[2]['score']:.2f}", f"Sightings\n{finds[2]['sightings']}", "2023-11-14 22:13:2", "odom"):
        assert fact in page("#facts").text


def searched_on_the_map_m2(page):
    """Returns the area that shows the legend's colour for searched floor, where all images are of the same place."""
    (item,) = (item for item in page.all("#legend li") if item.text == "searched")
    colour = ImageColor.getrgb(item.find_element("css selector", "rect").get_dom_attribute("fill"))
    layers = page.all("#ground image")
    images = [Image.open(BytesIO(b64decode(one.get_dom_attribute("href").partition(",")[2]))) for one in layers]
    shown = np.asarray(reduce(lambda below, above: below.paste(above, mask=above) or below, images))
    cell_m = float(layers[0].get_dom_attribute("width")) / shown.shape[1]
    return (shown[..., :3] == colour).all(axis=2).sum() * cell_m**2


def test_the_map_shows_the_searched_floor_even_below_another_runs(page, demo, tmp_path):
    page.open(demo)
    searched_m2 = json.loads((demo / "finds.json").read_text())["searched_m2"]
    assert f"{int(searched_m2)} m² searched" in page("#summary").text
    assert (drawn_m2 := searched_on_the_map_m2(page)) == pytest.approx(searched_m2, rel=0.2)
    scene = SavedScene.read(demo / "scene.npz")
    scene.coverage.submaps["cells"] &= ~np.uint8(CREDIT)  # This run saw the same floor, and searched none of it.
    scene.write(saved_run(tmp_path, []) / "scene.npz")
    assert main(["report", str(demo), str(tmp_path), "--out", str(tmp_path / "report.html")]) == 0
    page.open(tmp_path)
    assert (searched_on_the_map_m2(page), len(page.all("#ground polyline"))) == (drawn_m2, 2)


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
    rows = page.saved_rows()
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
    assert page.verdicts() == ["rejected", "accepted"]
    assert page("#state").text.startswith("Demoted")


def test_a_verdict_is_tied_to_the_run_and_to_the_finds_place_and_class(page, tmp_path):
    page.open(report_of(tmp_path, [PERSON], run_id="monday"))
    page.press("r")
    beside = PERSON | {"center": [4.7, 2, 0]}
    for run_id, finds, verdicts in [
        ("tuesday", [PERSON], [""]),
        ("monday", [PERSON | {"label": "backpack"}, PERSON | {"id": 3, "center": [9, 2, 0]}], ["", ""]),
        ("monday", [beside, PERSON | {"id": 7, "label": "casualty", "center": [4.1, 2, 0]}], ["", "rejected"]),
    ]:
        name = "alone.html" if run_id == "tuesday" else "copied.html"
        page.open(report_of(tmp_path, finds, run_id=run_id), name)
        assert page.verdicts() == verdicts


def test_a_run_without_an_id_keeps_its_verdicts_to_itself(page, tmp_path):
    page.open(report_of(tmp_path, [PERSON]))
    page.press("r")
    page.open(report_of(tmp_path, [PERSON | {"center": [4.01, 2, 0]}]))
    assert page.verdicts() == [""]
    page.open(report_of(tmp_path / "copy", [PERSON | {"id": 5}]), "copied.html")
    assert page.verdicts() == ["rejected"]


def test_the_missions_verdict_is_the_first_and_a_newer_one_wins(page, tmp_path):
    page.open(report_of(tmp_path, [FIND | {"verdict": "accepted"}, PERSON], run_id="monday"))
    assert page.verdicts() == ["accepted", ""]
    page.press("u", webdriver.Keys.DOWN, "r")
    page.open(report_of(tmp_path, [FIND | {"verdict": "accepted"}, PERSON | {"verdict": "accepted"}], run_id="monday"))
    assert page.verdicts() == ["", "accepted"]


def test_a_second_tab_does_not_export_what_the_first_rejected(page, tmp_path):
    page.open(report_of(tmp_path, [FIND, PERSON]))
    page.press("a", webdriver.Keys.DOWN, "a")
    first = page.browser.current_window_handle
    page.browser.switch_to.new_window("tab")
    page.open(tmp_path)
    page.press("r")
    page.browser.close()
    page.browser.switch_to.window(first)
    page.until(lambda: page.verdicts() == ["rejected", "accepted"])
    assert [row["label"] for row in page.saved_rows()] == ["survivor"]


def test_a_saved_page_carries_its_verdicts_and_the_files_name_their_run(page, tmp_path):
    page.open(report_of(tmp_path / "rover/1", [FIND, PERSON], run_id="12ab34cd"))
    page.press("r", webdriver.Keys.DOWN, "a")
    saved = page.saved_file("#save-page", "report.html")
    page.browser.execute_script("localStorage.clear()")  # as on another machine
    page.browser.get(saved.as_uri())
    assert (saved.name, page.verdicts()) == ("rover_1_12ab34cd_report.html", ["rejected", "accepted"])
    assert not page("#not-stored").is_displayed()
    assert [(row["run"], row["run_id"]) for row in page.saved_rows()] == [("rover/1", "12ab34cd")]
    assert page.saved_file("#save-subt", "accepted.json").name == "rover_1_12ab34cd_accepted.json"
    page.press("u")
    page.browser.refresh()
    assert page.verdicts() == ["", "accepted"]


def test_the_page_says_when_the_browser_cannot_store_verdicts(page, tmp_path):
    text = (report_of(tmp_path, [FIND]) / "report.html").read_bytes()
    page.browser.get(f"data:text/html;base64,{b64encode(text).decode()}")  # Such a page is refused all storage.
    assert "cannot store your verdicts" in page("#not-stored").text
    page.press("a")
    page.browser.get(page.saved_file("#save-page", "report.html").as_uri())
    assert page.verdicts() == ["accepted"]


def test_a_double_click_keeps_the_verdict_and_keys_act_on_the_focused_row(page, tmp_path):
    page.open(report_of(tmp_path, [FIND, PERSON]))
    webdriver.ActionChains(page.browser, duration=0).double_click(page("#accept")).perform()
    page("#list button").click()
    page.press(webdriver.Keys.TAB, "r")
    assert page.verdicts() == ["accepted", "rejected"]
    page.click_at(page("#pins .accepted circle"))
    assert page.browser.switch_to.active_element.text.startswith("#1")
    page("#undecide").click()
    assert page.verdicts() == ["", "rejected"]


def test_a_click_picks_the_nearest_pin_and_labels_do_not_overprint(page, tmp_path):
    places = [[0, 0, 0], [1, 0, 0], [1, 0, -6], [0, 3, 0], [3, 3, 0], [100, 0, 0]]
    page.open(report_of(tmp_path, [PERSON | {"id": at, "center": place} for at, place in enumerate(places, 1)]))
    labels = [label.rect for label in page.all("#labels text") if label.is_displayed()]
    assert len(labels) >= 3
    for one, other in combinations(labels, 2):
        assert any(
            min(one[axis] + one[side], other[axis] + other[side]) <= max(one[axis], other[axis])
            for axis, side in (("x", "width"), ("y", "height"))
        )
    picked = []
    for _ in range(3):  # The first pin lies over the second, which is on a level above the third.
        page.click_at(page.all("#pins circle")[-2])
        picked.append(page("#name").text[:2])
    assert picked == ["#2", "#3", "#2"]


def test_each_state_has_a_pin_of_its_own_and_the_axes_give_its_place(page, tmp_path):
    weak = {"confirmed": False}
    states = [{}, {}, weak, weak | {"demoted": True}, {"verdict": "accepted"}, weak | {"verdict": "rejected"}]
    finds = [FIND | state | {"id": at, "center": [500_000 + 2 * at, -30, 0]} for at, state in enumerate(states)]
    page.open(report_of(tmp_path, finds))
    script = """return [...document.querySelectorAll("#pins .pin")].map((pin) => [...pin.children].map((part) =>
        ["display", "fill", "stroke", "r", "strokeDasharray"].map((name) => getComputedStyle(part)[name])).join())"""
    assert len(set(page.browser.execute_script(script))) == len(states)
    assert page("#legend").text.split() == ["confirmed", "unconfirmed", "demoted", "accepted", "rejected"]
    pin = page("#pins .accepted circle").rect
    for axis, side, metres in (("x", "width", "500008"), ("y", "height", "-30")):
        (tick,) = (tick.rect for tick in page.all(f"#axes .{axis}") if tick.text == metres)
        assert tick[axis] + tick[side] / 2 == pytest.approx(pin[axis] + pin[side] / 2, abs=3)


def test_a_small_laptop_shows_the_buttons(page, tmp_path):
    page.resize(1024, 600)
    page.open(report_of(tmp_path, [PERSON | {"seen_from": [1, 2, 0]}], problems=["a long story " * 20] * 5))
    assert all(map(page.shows, ["#accept", "#reject", "#undecide", "#save-page", "#save-subt", "#viewer", "#legend"]))


def test_a_phone_shows_the_chosen_row_and_scrolls_over_the_map(page, demo):
    page.resize(390, 700, is_phone=True)
    page.open(demo)
    page.all("#list button")[1].click()
    assert all(map(page.shows, ["#name", "#viewer", "#accept"]))
    bottom = page.browser.execute_script("scrollTo(0, 1e4); return scrollY")
    top = page.browser.execute_script("return arguments[0].getBoundingClientRect().top", page("#map"))
    for kind, down_px in [("touchStart", 0), *(("touchMove", 30 * step) for step in range(1, 6)), ("touchEnd", None)]:
        fingers = [] if down_px is None else [{"x": 100, "y": top + 40 + down_px}]
        page.browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    page.until(lambda: page.browser.execute_script("return scrollY") < bottom - 80)


def test_a_find_shows_its_picture(page, tmp_path):
    Image.new("RGB", (64, 48), "red").save(jpeg := BytesIO(), "JPEG")
    SavedScene(find_pictures={2: jpeg.getvalue()}).write(tmp_path / "scene.npz")
    page.open(report_of(tmp_path, [PERSON, FIND]))
    assert page.shows("#picture")
    assert page("#picture").get_property("naturalWidth") == 64
    page.press(webdriver.Keys.DOWN)
    assert page.all("#picture") == []


def test_several_runs_share_a_page_and_their_verdicts(page, tmp_path, demo):
    person = next(find for find in confirmed_finds(demo) if find["label"] == "survivor")
    drone = report_of(tmp_path / "drone", [person | {"id": 9, "score": 0.6, "verdict": "rejected"}, FIND])
    again = shutil.copytree(demo, tmp_path / "again")
    assert main(["report", str(again), str(drone), "--out", str(tmp_path / "report.html")]) == 0
    page.open(tmp_path)
    assert len(page.all("#list .confirmed")) == len(confirmed_finds(demo)) + 1
    assert "share that origin" in page("#problems").text
    (row,) = (row for row in page.all("#list button") if "by again, drone" in row.text)
    row.click()
    assert f"again as #{person['id']} survivor; drone as #9 survivor (rejected)" in page("#facts").text
    assert not any(page.verdicts())
    page.press("a")
    assert [row["run"] for row in page.saved_rows()] == ["again + drone"]
    page.open(drone)
    assert page.verdicts() == ["accepted", ""]


@pytest.mark.parametrize("text", [MARKUP, "=1+1", "@SUM(A1)", "-2+3"])
def test_labels_and_frames_stay_text(page, tmp_path, text):
    page.open(report_of(tmp_path, [FIND | {"label": text}], frame_id=text, problems=[text]))
    assert (page("#name").text, page("#problems").text, page.all("img")) == (f"#1 {text}", text, [])
    assert page("#summary").text.endswith(text)
    page("#accept").click()
    page.browser.get(page.saved_file("#save-page", "report.html").as_uri())
    assert (page("#name").text, page.all("img")) == (f"#1 {text}", [])
    (row,) = page.saved_rows()
    assert (row["label"], row["frame_id"], row["x"]) == (*[text if text == MARKUP else f"'{text}"] * 2, "-1.5")


def test_detections_in_files_are_shown_and_their_names_stay_text(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save(name := '=1+"<img src=x>.npy', decode_cloud(demo_entries(LIDAR_TOPIC)[5].message).points)
    assert main(["detect", name, "--out", "."]) == 0
    page.open(tmp_path)
    assert (page("#title").text, page("#map-pane").is_displayed(), page.all("img")) == (f"Finds: {name}", False, [])
    page("#accept").click()
    assert [(row["source"], row["run"]) for row in page.saved_rows()] == [(f"'{name}", f"'{name}")]
    assert not page("#save-subt").is_enabled()


def test_an_empty_list_says_which_sensor_was_blind(page, tmp_path):
    page.open(report_of(tmp_path, [], clouds={"/lidar": {"no_pose": 7}, "/camera": {"ok": 3}}))
    assert page("#problems").text == "/lidar: no cloud could be searched"
    assert "/lidar: 0 searched, 7 no pose" in page("footer").text
    assert "never means that nobody is there" in page("footer").text


def test_every_unsearched_file_is_named(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [f"scan {number}.npy" for number in range(60)]
    for name in names:
        np.save(name, np.full((5, 3), np.nan))
    main(["detect", *names, "--out", "out"])
    page.open(tmp_path / "out")
    problems = page("#problems").text
    assert [name for name in names if name not in problems] == []


def test_a_full_page_keeps_the_people_and_says_what_it_leaves_out(page, tmp_path):
    loose, box = LooseDetections(), np.array([2, 0, 0, 1, 1, 1, 0.0])
    for number in range(1010):
        found = Detection("backpack", 0.99, box) if number < 700 else Detection("survivor", 0.9, box)
        loose.add(f"{number}.pcd", Result("", "lidar", Sweep(np.empty((0, 3))), "", "ok", detections=[found]))
    run = Run.of("files", {"frame_id": "", "finds": []})
    (tmp_path / "report.html").write_text(page_text([run], [SavedScene()], loose), encoding="utf-8")
    page.open(tmp_path)
    assert page.browser.execute_script("return document.querySelector('#list').innerText").count("survivor") == 310
    assert page("#summary").text == "1010 detections in single clouds"
    assert page("#problems").text.endswith("has these: 10 of backpack, scoring up to 0.99.")
    page.press("a")
    assert len(page.all("#list .accepted")) == 1  # The same place in another file is another place.
