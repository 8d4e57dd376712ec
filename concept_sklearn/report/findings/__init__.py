"""`report.findings()` applies these rules, and lists what stands out, the most severe first.

A **high** finding needs action, a **medium** one needs examining, and a **low** one is a remark or
is uncertain.

Most rules name the widest concept that they hold for, by its path if its name is not unique. Each
lists at most five findings, and the last names any others. Over periods, the message describes the
worst period of the ongoing run, or else the worst of all.

**Limits** are keyword arguments of `findings`, `to_html`, `to_excel` and `save`. A problem right at
its limit is often missed. [Measurements](../measurements.md) says how often findings are wrong.

**Clearly** means by a test at the 5% level, or a stricter one. Tests between groups or periods are
adjusted for their number. Those between periods also allow for
[how much ordinary periods differ](tables.md#how-much-periods-differ), where that is known.

**In a [check](../monitoring.md)**, rules that judge the model's design do not run. A high finding
fails the night if its rule can. Other high and medium findings warn, and low ones pass. Rows that
the model refuses are a high `unseen_values` or `going_missing`, in whichever period they lie, and
all other figures leave them out.

Only findings that are `new` or `worse` count. One that the review had is `worse` if it grew by a
tenth and beyond its noise, or has only now become a failure. A change between the review's own
periods is `known` only if it lasted to their end, over a tenth of the rows.
"""

from ._find import LIMITS, RULES, Result, run_rules, signed_limits
from ._standing import known_records
from ._verdict import Verdict, judge
