from hypothesis import given
from hypothesis import strategies as st

from gvpnet.fitting.term_count import Tolerance


def tolerance(judges=6000):
    return Tolerance(level_error=1.0, negligible=0.0, judges=judges, logistic=False)


def test_a_close_fit_gives_up_three_percent_of_its_error_for_fewer_terms():
    assert tolerance().fewest_terms({1: 0.2, 2: 0.1031, 3: 0.1029, 4: 0.1}) == 3


def test_a_noisy_fit_gives_up_three_percent_of_what_it_explains():
    assert tolerance().fewest_terms({1: 0.92, 2: 0.9031, 3: 0.9029, 4: 0.9}) == 3


def test_few_judges_cannot_vouch_for_so_small_a_gain():
    assert tolerance(judges=200).fewest_terms({1: 0.92, 2: 0.9031, 3: 0.9029, 4: 0.9}) == 1


def test_growth_goes_on_while_small_gains_are_much_of_all_there_is():
    gains = {1: 0.99, 2: 0.985, 3: 0.98, 4: 0.975}
    close = {size: error / 10 for size, error in gains.items()}
    assert tolerance().sizes_needed(gains, patience=3) == 3
    assert tolerance().sizes_needed(close, patience=3) < 3


def test_a_negligible_loss_is_forgone_only_beside_a_far_larger_gain():
    classes = Tolerance(level_error=0.69, negligible=0.003, judges=6000, logistic=True)
    assert classes.fewest_terms({1: 0.0035, 2: 0.001}) == 1
    assert classes.fewest_terms({1: 0.6735, 2: 0.671}) == 2


@given(st.floats(0, 2), st.integers(1, 10**6), st.booleans())
def test_the_limit_lies_between_the_best_error_and_three_percent_more(best, judges, logistic):
    assert best <= Tolerance(1.0, 0.0, judges, logistic).as_good_as(best) <= 1.03 * best
