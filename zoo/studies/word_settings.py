"""Types of settings that the studies of the word models share."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, create_model

from zoo.config import Section
from zoo.data.lexicons import MOST_WORDS

# To `--set`, the words "true" and "false" are not text.
AS_TEXT = BeforeValidator(lambda x: str(x).lower() if isinstance(x, bool) else x)
Word = Annotated[str, Field(min_length=1, max_length=200), AS_TEXT]
LexiconSize = Annotated[int, Field(ge=10, le=MOST_WORDS)]


def section_of(published: Any) -> Any:
    """A model's named tuple of parameters as settings. Each keeps its sign and rough size."""

    def field(default: float) -> Any:
        low, high = (-1, 0) if default < 0 else (0, 1 if default < 1 else 100 * default)
        return float, Field(default, ge=low, le=high)

    fields = {name: field(default) for name, default in published._asdict().items()}
    return create_model("Parameters", __base__=Section, **fields)
