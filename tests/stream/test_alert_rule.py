import random
from datetime import UTC, datetime

from aspectstream.events import Alert, Evidence
from aspectstream.stream.alerts.board import LONGEST_INCIDENT_SECONDS, Board
from aspectstream.stream.alerts.delivery import describe
from aspectstream.stream.alerts.mentions import Mention
from benchmarks.alerts import delays, false_alerts


def take(board, pattern, product="P", model="model", live=True):
    for mark in pattern:
        board.take(Mention(model, product, 0 if live else None, {"size": mark == "x"}), now=0)
    return [(alert.product_id, alert.status) for alert in board.alerts]


def usual_shop():
    board = Board()
    take(board, "x........." * 30, product="other", live=False)
    return board


def test_a_steady_stream_raises_under_one_alert_in_1000_windows():
    assert false_alerts(share=0.1, per_window=10, windows=6000) < 1
    assert false_alerts(share=0.3, per_window=30, windows=6000, products=2) < 1


def test_a_rise_to_half_is_caught_within_30_mentions_in_9_runs_of_10():
    assert sum(delay <= 30 for delay in delays(300, 0, runs=800)) >= 0.9 * 800


def test_one_fault_gives_one_alert_and_one_ending():
    board = usual_shop()
    assert take(board, "x" * 200) == [("P", "open")]
    assert take(board, "." * 200) == [("P", "open"), ("P", "ended")]
    opened, ended = board.alerts
    assert (opened.alert_id, opened.compared_with) == (ended.alert_id, "shop")
    assert take(board, "x" * 20)[2:] == [("P", "open")]
    assert board.alerts[2].alert_id != opened.alert_id


def test_a_fault_across_products_is_the_shops():
    board = usual_shop()
    for product in range(40):
        alerts = take(board, "x", product=str(product))
    assert alerts == [(None, "open")]


def test_a_product_that_was_always_worse_than_the_shop_is_held_to_its_own_history():
    board = usual_shop()
    take(board, "xx..." * 10, live=False)
    assert ("P", "open") not in take(board, "xx..." * 100)


def test_history_and_a_stricter_model_alert_nobody():
    board = usual_shop()
    assert take(board, "x" * 50, product="old", live=False) == []
    chance = random.Random(0)
    for _ in range(300):
        take(board, "." if chance.random() < 0.9 else "x")
        take(board, chance.choice(".x"), model="stricter")
    assert board.alerts == []


def test_a_product_that_has_long_been_poor_does_not_pass_for_new_under_a_new_model():
    board = usual_shop()
    take(board, "xx..." * 20, live=False)
    for _ in range(40):
        take(board, "x........." * 5, product="other", model="new")
        take(board, "xx...", model="new")
    assert board.alerts == []


def test_an_incident_that_lasts_becomes_the_new_normal():
    board = usual_shop()
    take(board, "x." * 100)
    board.expire(LONGEST_INCIDENT_SECONDS + 1)
    assert board.alerts[-1].reason == "expired"
    assert ("P", "open") not in take(board, "x." * 100)[2:]


def test_a_review_cannot_link_or_mention_in_a_chat():
    now = datetime.now(UTC)
    counts = {"negative": 9, "mentions": 10, "baseline": 0.1, "compared_with": "shop"}
    text = describe(
        Alert(
            **{"alert_id": "a", "status": "open", "reason": None, "opened_at": now, "at": now},
            **{"product_id": "<!here>", "category": "size", **counts},
            evidence=(Evidence("r", "<!channel> & @everyone"),),
        )
    )
    assert "&lt;!channel&gt; &amp;" in text
    assert not {"<", ">"} & set(text)
    assert "@everyone" not in text
