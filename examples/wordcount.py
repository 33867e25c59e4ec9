"""A small program with several kinds of work in it, to try the profiler on. It runs for a few seconds."""
import difflib
import json
import random
import string
import time
from collections import Counter
from typing import Dict, Iterator, List


class Corpus:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.vocabulary = [self.invent_word() for _ in range(400)]

    def invent_word(self) -> str:
        return "".join(self.random.choice(string.ascii_lowercase) for _ in range(self.random.randint(3, 9)))

    def sentences(self, count: int) -> Iterator[str]:
        for _ in range(count):
            yield " ".join(self.random.choice(self.vocabulary) for _ in range(12))


def count_words(sentences: Iterator[str]) -> Dict[str, int]:
    counts: Dict[str, int] = Counter()
    for sentence in sentences:
        for word in sentence.split():
            counts[word] += 1
    return counts


def edit_distance(first: str, second: str) -> int:
    above = list(range(len(second) + 1))
    for i, letter in enumerate(first, 1):
        row = [i]
        for j, other in enumerate(second, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (letter != other)))
        above = row
    return above[-1]


def find_lookalikes(words: List[str]) -> Dict[str, str]:
    return {word: min(words[8:], key=lambda other: edit_distance(word, other)) for word in words[:8]}


def suggest_spellings(words: List[str]) -> Dict[str, List[str]]:
    return {word: difflib.get_close_matches(word[1:], words) for word in words[:15]}


def build_report(seed: int) -> str:
    counts = count_words(Corpus(seed).sentences(4000))
    words = sorted(counts, key=counts.__getitem__)
    return json.dumps([counts, find_lookalikes(words), suggest_spellings(words)], indent=1)


def main() -> None:
    end, reports = time.monotonic() + 3, 0
    while time.monotonic() < end:
        build_report(reports)
        reports += 1
    print(f"built {reports} reports")


if __name__ == "__main__":
    main()
