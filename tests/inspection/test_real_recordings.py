from rigs import naming_trials as trials


def test_race_faults_are_named_on_four_rigs_and_healthy_bearings_are_let_be(data):
    cases = trials.cases(data, seed=0)
    said = [trials.verdict(trials.windows_of(it.path), it.rpm, it.bearing) for it in cases]
    counts = trials.tally(cases, said)
    assert (counts["race"], counts["healthy"]) == (81, 49)
    assert counts["race right"] >= 0.88 * 81
    assert counts["race wrong"] <= 0.02 * 81
    assert counts["false"] <= 0.05 * 49


def test_everyday_noises_are_hardly_ever_given_a_faults_name(data):
    clips = map(trials.windows_of, trials.noise_clips(*(data / it for it in trials.NOISES)))
    said = [trials.verdict(it, rpm, "6205") for it in clips for rpm in trials.NOISE_RPMS]
    assert len(said) > 1000
    assert sum(it not in (None, "damage") for it in said) <= 0.01 * len(said)
