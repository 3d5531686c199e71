"""Types of architecture options, which `create_model` holds a recipe's values to."""

from typing import Annotated

from annotated_types import Ge, Gt, Lt

Width = Annotated[int, Gt(0), Lt(2**31)]
Rate = Annotated[float, Ge(0), Lt(1)]
