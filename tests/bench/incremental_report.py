"""The pipeline's refreshes after each change, beside the rebuilds, and the targets that they are held to."""

from collections.abc import Mapping

from tests.bench.changes import APPEND, CORRECTIONS, NOTHING
from tests.bench.refreshes import INCREMENTAL, Refresh, share
from tests.bench.report import megabytes, print_table, print_target, ratio

MIN_SPEED_UPS = {NOTHING: 100, APPEND: 10, CORRECTIONS: 5}
MAX_RATIO_TO_FULL = 1.2
MAX_SHARE_READ = 0.1
FRUGAL_VIEWS = ("silver.lines", "silver.sales", "gold.revenue_by_day", "gold.brand_by_nation", "gold.customer_value")


def report(title: str, changes: Mapping[str, Refresh], full: Refresh, peer: str, peer_seconds: float) -> None:
    print_table(
        f"{title}; {peer} rebuilds in {peer_seconds:.2f} s",
        ["Change", "Seconds", "Faster than peer", "/ FULL", "Peak MB", "Incremental views"],
        [
            [
                name,
                f"{refresh.seconds:.3f}",
                ratio(peer_seconds, refresh.seconds),
                ratio(refresh.seconds, full.seconds),
                megabytes(refresh.peak_bytes),
                str(refresh.count(INCREMENTAL)),
            ]
            for name, refresh in {**changes, "FULL": full}.items()
        ],
    )
    for name, refresh in changes.items():
        if name != NOTHING:
            print_views(name, refresh, full)
    for name, speed_up in MIN_SPEED_UPS.items():
        print_target(f"{name}: {speed_up}x faster than the peer", changes[name].seconds * speed_up <= peer_seconds)
    slowest = max(refresh.seconds for refresh in changes.values())
    print_target(f"every change within {MAX_RATIO_TO_FULL}x of FULL", slowest <= MAX_RATIO_TO_FULL * full.seconds)
    for view in FRUGAL_VIEWS:
        met = changes[APPEND].views[view].rows_read < MAX_SHARE_READ * full.views[view].rows_read
        print_target(f"{APPEND}: {view} reads under {MAX_SHARE_READ:.0%} of the rows that a rebuild reads", met)


def print_views(title: str, refresh: Refresh, full: Refresh) -> None:
    print_table(
        title,
        ["View", "Policy", "ms", "FULL ms", "Rows read", "/ FULL", "Why full"],
        [
            [
                name,
                view.policy,
                f"{view.milliseconds:.0f}",
                f"{full.views[name].milliseconds:.0f}",
                f"{view.rows_read:,}",
                share(view.rows_read, full.views[name].rows_read),
                view.why_full,
            ]
            for name, view in refresh.views.items()
        ],
    )
