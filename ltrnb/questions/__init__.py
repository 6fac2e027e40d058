"""Questions about a list, where a point-wise explanation is about one score."""

from ltrnb.questions.contrast import explain_pair, explain_within_list
from ltrnb.questions.order import explain_order, order_kept
from ltrnb.questions.what_if import WhatIf, what_would_it_take

__all__ = [
    "WhatIf",
    "explain_order",
    "explain_pair",
    "explain_within_list",
    "order_kept",
    "what_would_it_take",
]
