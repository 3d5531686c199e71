"""The datasets that are known by name. Listing them imports nothing heavy.

To add one, write a function `(name, folder) -> Dataset` under builtin/ and give it a line here.
"""

from typing import NamedTuple


class Entry(NamedTuple):
    reader: str  # "module:function", within zoo.data.builtin.
    summary: str
    displays: bool = False  # Search displays: the reader takes `data.search`, not a folder.

    @property
    def downloads(self) -> bool:
        return self.reader.partition(":")[0] in ("mnist", "cifar")


DATASETS = {
    "digits": Entry("digits:read", "5,000 MNIST digits, 28x28 grey; shipped in the package"),
    "mnist": Entry("mnist:read", "70,000 handwritten digits, 28x28 grey"),
    "fashion_mnist": Entry("mnist:read", "70,000 pieces of clothing in 10 classes, 28x28 grey"),
    "cifar10": Entry("cifar:read", "60,000 photos in 10 classes, 32x32 colour"),
    "cifar100": Entry("cifar:read", "60,000 photos in 100 classes, 32x32 colour"),
    "and": Entry("logic:read", "the 4 rows of AND's truth table"),
    "or": Entry("logic:read", "the 4 rows of OR's truth table"),
    "xor": Entry("logic:read", "the 4 rows of XOR's truth table, which no line separates"),
    "search:feature": Entry("search:generate", "Is there a red bar among green ones?", True),
    "search:conjunction": Entry(
        "search:generate",
        "Is there an upright red bar among upright green and flat red ones?",
        True,
    ),
    "search:2v5": Entry("search:generate", "Is there a digital 2 among 5s?", True),
}
