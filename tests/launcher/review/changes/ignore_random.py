"""ignore_random.py SEED FILE...: fills the files with seeded random ignore rules."""

import random
import sys

NAMES = ["a", "b", "x", "*.o", "*", "**", "?", "z z", "[ab]", "c.*"]


def rule():
    path = "/".join(random.choices(NAMES, k=random.choice([1, 1, 1, 2, 2, 3])))
    return random.choice(["", "", "!", "!", "/", "!/", "#"]) + path + random.choice(["", "", "/"])


random.seed(sys.argv[1])
for name in sys.argv[2:]:
    ending = random.choice(["\n", "\r\n"])
    text = ending.join(rule() for _ in range(random.randrange(4))) + random.choice(["", ending])
    with open(name, "wb") as file:
        file.write(text.encode(random.choice(["utf-8", "utf-8-sig"])))
