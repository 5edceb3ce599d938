import pytest

from ethostream.models.parameters import MINUTE
from ethostream.services.base.errors import InputError
from ethostream.services.profiles import BUILT_IN, Profile, load_profile


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_profile_survives_the_store(name):
    assert Profile.model_validate_json(load_profile(name).model_dump_json()) == load_profile(name)


def test_a_profile_changes_only_what_it_names(tmp_path):
    (tmp_path / "farm.toml").write_text('extends = "cattle"\npatterns = false\n[tracker]\nstep = "0.5 h"\n')
    (tmp_path / "hill.toml").write_text('extends = "farm.toml"\nsmoother.errors.gps_m = 9\n', encoding="utf-8-sig")
    hill, cattle = load_profile(str(tmp_path / "hill.toml")), load_profile("cattle")
    assert (hill.patterns, hill.tracker.step, hill.smoother.errors.gps_m) == (None, 30 * MINUTE, 9)
    assert (hill.tracker.persistence, hill.smoother.gaits) == (cattle.tracker.persistence, cattle.smoother.gaits)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_profile_as_people_type_and_save_it(tmp_path, encoding):
    (tmp_path / "own.toml").write_bytes('# Bœufs\r\nextends = "Cattle"\r\n'.encode(encoding))
    assert load_profile(str(tmp_path / "own.toml")) == load_profile("cattle").model_copy(update={"name": "own.toml"})


def test_pasted_spaces_count_as_spaces_but_stay_in_a_users_text(tmp_path):
    zone = 'name = "old\u00a0wood"\npolygon = [[0, 0], [1, 0], [1, 1]]'
    text = f'extends\u00a0=\u202f"cattle"\n\u00a0 tracker.step = "45\u00a0min"\n[[classifier.zones]]\n{zone}'
    (tmp_path / "own.toml").write_text(text, encoding="utf-8")
    profile = load_profile(str(tmp_path / "own.toml"))
    assert (profile.tracker.step, profile.classifier.zones[0].name) == (45 * MINUTE, "old\u00a0wood")


def test_a_scale_that_a_user_states_is_not_taken_from_the_data(tmp_path):
    (tmp_path / "own.toml").write_text('extends = "mammal"\ntracker.step = "1 h"\nspots.stay_radius_m = 200')
    own = load_profile(str(tmp_path / "own.toml"))
    assert (own.tracker.steps_follow_fix_rate, own.spots.learn_radius) == (False, False)
    assert (own.tracker.gaps_follow_fix_rate, own.spots.gaps_follow_fix_rate) == (True, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('extends = "cattle"\ntracker.stepp = "1 h"', "tracker.stepp: there is no such setting"),
        ('extends = "cattle"\ntracker.step = 6', "tracker.step: 6 is not a duration such as"),
        ('extends = "cattle"\nspots.stay_radius_m = -1', "spots.stay_radius_m: Input should be greater than 0"),
        ('extends = "cattle"\nspots.stay_radius_m = nan', "spots.stay_radius_m: Input should be a finite number"),
        ('extends = "cattle"\ntracker.persistence = [0.1, 0.5, 0]', "persistence must fall"),
        ('extends = "cattle"\nspots = false', "patterns are mined from spots"),
        ('extends = "catle"', "catle is neither a file nor one of cattle, "),
        ('extends = "own.toml"', "extends itself"),
        ("", "smoother: is not set"),
        ("extends = cattle", "not valid TOML.*line 1"),
    ],
)
def test_a_bad_profile_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_profile(str(tmp_path / "own.toml"))
