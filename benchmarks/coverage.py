"""Counts labelled sets, and how many of their gold terms the grammar can express."""

from pathlib import Path

import cyclopts

from aspectstream.evaluation.datasets import load_dataset
from aspectstream.extraction.spans import occurrences
from aspectstream.reviews.review import Review
from aspectstream.reviews.sentences import clean, split_review


def main(*folders: Path) -> None:
    """Only terms that occur in their text count, over all splits."""
    for dataset in map(load_dataset, folders):
        expressible = []
        for item in dataset.items:
            passages = split_review(Review(text=item.text), whole=True)
            terms = (term for label in item.opinions for term in (label.aspect, label.opinion))
            expressible += [
                any(occurrences(term, passage.text) for passage in passages)
                for term in terms
                if term and term in clean(item.text)
            ]

        test = dataset.splits["test"]
        tuples = sum(len(item.opinions) for item in test)
        share = f"{sum(expressible) / len(expressible):.2%} of its" if expressible else "it has no"
        print(f"{dataset.name}: {len(test)} test items with {tuples} tuples; {share} terms")


if __name__ == "__main__":
    cyclopts.run(main)
