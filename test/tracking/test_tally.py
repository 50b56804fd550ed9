from subt_detection.frontend.checks.spells import BlindSpell, Fault, Moment
from subt_detection.tracking.tally import Tally


def spell(start_s, seconds, is_over=True):
    start = Moment(start_s, start_s, (start_s, -0.01), "map")
    end = Moment(start_s + seconds, start_s + 2 * seconds, (start_s + 2 * seconds, 1.0), "map")
    return BlindSpell("/a", Fault("dust", "in dust", start_s), start, end, seconds, is_reported=True, is_over=is_over)


def test_a_spell_is_rewritten_in_its_place_and_is_news_when_over():
    tally, lasting = Tally(), spell(10.0, 1.0, is_over=False)
    tally.note_spell(lasting)
    tally.note("/b: another problem", is_news=False)
    assert tally.take_news() == []
    lasting.end, lasting.is_over = spell(10.0, 5.0).end, True
    tally.note_spell(lasting)
    entry = "/a: in dust; for 5.0 s and 10.0 m, from 10.0 s at (10.0, 0.0) to 15.0 s at (20.0, 1.0) in 'map'"
    assert (tally.problems, tally.take_news()) == ([entry, "/b: another problem"], [entry])


def test_real_stamps_are_given_as_the_time_of_day():
    assert "from 22:13:20 UTC at" in spell(1.7e9, 1.0).text()


def test_of_too_many_spells_the_shortest_are_summed_up_also_after_a_respawn():
    tally = Tally()
    for number in range(60):
        tally.note_spell(spell(100.0 * number, 1.0))
    respawned = Tally(problems=list(tally.problems))
    respawned.note_spell(long := spell(9000.0, 300.0))
    respawned.note("/b: another problem")
    assert len(respawned.problems) == 52
    assert {long.text(), "/b: another problem"} < set(respawned.problems)
    assert "11 shorter blind spells are not listed; they add up to 11.0 s and 22.0 m." in respawned.problems


def test_too_many_kinds_of_problem_are_said_to_be_more():
    tally = Tally()
    for number in range(60):
        tally.note(f"/topic{number}: 0.{number} s late")
        tally.note(f"/topic{number}: 9.{number} s late")
    assert (len(tally.problems), tally.problems[-1]) == (51, "There were more kinds of problem than are listed.")
