"""These tests score saved runs against a survey."""

import json

import pytest

from subt_detection.cli.main import main
from subt_detection.errors import InputError
from subt_detection.evaluation.survey import read_survey
from test.saved_runs import FIND, saved_run


def scored(tmp_path, survey, *runs):
    (tmp_path / "survey.csv").write_text(f"label,x,y,z\n{survey}")
    assert main(["evaluate", *map(str, runs), "--survey", str(tmp_path / "survey.csv"), "--out", str(tmp_path)]) == 0
    return json.loads((tmp_path / "metrics.json").read_text())


def find(label, x, **changes):
    return FIND | {"label": label, "center": [x, 0, 0]} | changes


def test_a_reported_find_of_the_right_class_within_five_metres_scores_once(tmp_path, capsys):
    finds = [
        find("casualty", 0.3),
        find("survivor", 2),  # a double
        find("survivor", 24.9, confirmed=False, verdict="accepted"),
        find("survivor", 45.1),
        find("survivor", 60, verdict="rejected"),
        find("survivor", 80, confirmed=False),
        find("backpack", 100),
    ]
    survey = "".join(f"survivor,{x},0,0\n" for x in range(0, 101, 20)) + "drill,0,0,0"
    metrics = scored(tmp_path, survey, saved_run(tmp_path, finds))
    assert (metrics["subt_score"], metrics["surveyed"], metrics["false_finds"]) == (2, 7, 3)
    people = {"surveyed": 6, "found": 2, "recall": 2 / 6, "within_1_m": 1, "false_finds": 2}
    assert metrics["classes"]["survivor"] == people | {"mean_error_m": 2.6, "largest_error_m": 4.9}
    printed = capsys.readouterr().out
    for line in ("SubT score: 2 of 7", "missed: survivor at (60.00, 0.00, 0.00), line 5", "line 8; the shipped models"):
        assert line in printed


def test_finds_are_paired_so_that_the_most_score(tmp_path):
    run = saved_run(tmp_path, [find("backpack", 2.9), find("backpack", -4)])
    assert scored(tmp_path, "backpack,0,0,0\nbackpack,6,0,0", run)["subt_score"] == 2


def test_a_team_reports_each_object_once_and_may_report_nothing(tmp_path):
    runs = [saved_run(tmp_path / name, [find("backpack", x)]) for name, x in (("a", 0.1), ("b", 0.2))]
    metrics = scored(tmp_path, "backpack,0,0,0", *runs)
    assert (metrics["recall"], metrics["false_finds"]) == (1, 0)
    assert scored(tmp_path, "backpack,0,0,0", saved_run(tmp_path / "c", []))["recall"] == 0


@pytest.mark.parametrize(
    "text",
    [
        "label,x,y,z\nFire Extinguisher,-1.5,2.125,0\n",
        "\ufeffsep=;\r\nMine 3, east drift;;;\r\n\r\nLabel;X (m);Y (m);Z (m)\r\nfire ext.;-1,5;2,125;0\r\n;;;\r\n",
        'name,Z,note,Type,X,Y\nA1,0,"by the pump, left",extinguisher,"-1,5","2,125"\n',
        "# label x y z\n# measured twice\nfire_extinguisher  \u22121.5 2.125m 0\n",
        'id,label,x,y,z,note\n,,m,m,m,\n#1,Extinguisher 2,-1.5,2.125,0,"two\nlines"\n,Total,-1.5,2.125,0,\n',
        "label,x,y,z\n#survivor,1,2,3\nfire_extinguisher,-1.5,2.125,0",
        "label\tx\ty\tz\rfire_extinguisher\t-1.5 m\t2.125\t0\rlabel\tx\ty\tz\r",
    ],
)
def test_a_survey_is_read_as_people_save_it(tmp_path, text):
    (tmp_path / "survey.csv").write_bytes(text.encode())
    (row,) = read_survey(tmp_path / "survey.csv")
    assert (row.label, row.position) == ("fire_extinguisher", [-1.5, 2.125, 0])


@pytest.mark.parametrize("x", ["512,345.5", "512.345,5", "512\u00a0345,5", "512'345.5"])
def test_thousands_may_be_grouped(tmp_path, x):
    (tmp_path / "survey.csv").write_text(f"label;x;y;z\nPerson;{x};0;0", encoding="utf-8")
    (row,) = read_survey(tmp_path / "survey.csv")
    assert (row.label, row.position) == ("survivor", [512345.5, 0, 0])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("survivor,1,2,3", "no line names the columns"),
        ("label,x (ft),y (ft),z (ft)\nsurvivor,1,2,3", "in metres"),
        ('label,x,y,z,note\nsurvivor,1,2,3,"open\nbackpack,1,2,3,', "line 2 opens a quotation"),
        ("label,x,y,z", "no object"),
        ("label,x,y,z\nsurvivor,1,5,2,5,0", "line 2 does not have"),
        ("label,x,y,z\nsurvivor,1,2,", "line 2 needs"),
        ("label,x,y,z\nsurvivor,1,2,nan", "line 2 needs"),
        ('label,x,y,z\nsurvivor,"1,234",2,0', "line 2 has 1,234"),
    ],
)
def test_a_doubtful_survey_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "survey.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_survey(tmp_path / "survey.csv")


@pytest.mark.parametrize(("options", "advice"), [([], "--out DIR"), (["--survey", "a", "--model", "b"], "to detect")])
def test_options_of_the_two_uses_do_not_mix(capsys, options, advice):
    assert main(["evaluate", "results", *options]) == 1
    assert advice in capsys.readouterr().err
