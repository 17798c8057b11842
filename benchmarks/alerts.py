"""Simulates streams through the alert rule: false alerts when steady, and how soon a rise shows."""

import random
from statistics import median

import cyclopts

from aspectstream.stream.alerts.board import Board
from aspectstream.stream.alerts.mentions import Mention


def feed(board, chance, share, product="P", *, live=True, now=0):
    hour = now // 3600 if live else None
    board.take(Mention("model", product, hour, {"durability": chance.random() < share}), now)


def false_alerts(share: float, per_window: int, windows: int, products: int = 1) -> float:
    """For each 1,000 hourly windows of a product, with the shop's own alerts included.

    Every stream starts with no history at all, and lasts 1,000 windows.
    """
    chance = random.Random(0)
    alerts = 0
    for _ in range(windows // 1000 // products):
        board = Board()
        for hour in range(1000):
            for at in range(per_window * products):
                feed(board, chance, share, f"P{at % products}", now=hour * 3600)
        alerts += sum(alert.status == "open" for alert in board.alerts)
    return 1000 * alerts / windows


def delays(own_history: int, shop_history: int, runs: int, per_window: int = 10) -> list[float]:
    """In each run, the mentions from a rise from 10% to 50% until the product's alert."""
    found = []
    for seed in range(runs):
        chance, board = random.Random(seed), Board()
        for at in range(shop_history):
            feed(board, chance, 0.1, f"other {at % 50}", live=False)
        for at in range(own_history):
            feed(board, chance, 0.1, now=at // per_window * 3600)
        for delay in range(1, 301):
            feed(board, chance, 0.5, now=(own_history + delay) // per_window * 3600)
            if board.incidents:
                break
        found.append(delay)
    return found


def main(*, mentions: int = 600_000, runs: int = 1000) -> None:
    for share, per_window in ((0.1, 3), (0.1, 30), (0.1, 100), (0.3, 30), (0.5, 30)):
        windows = mentions // per_window // 2000 * 2000
        rate = false_alerts(share, per_window, windows, products=2)
        print(
            f"{share:.0%} negative, {per_window} mentions an hour: {rate:.2f} in 1,000 of {windows}"
        )
    for own, shop in ((500, 0), (100, 0), (100, 500), (0, 500)):
        found = delays(own, shop, runs)
        caught = sum(delay <= 30 for delay in found) / runs
        print(
            f"History {own}, other products' {shop}: {caught:.1%} within 30; median {median(found)}"
        )


if __name__ == "__main__":
    cyclopts.run(main)
