"""The rule of the clock on plain dicts, with every count taken afresh: what time it is, and who is live."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, replace

AHEAD, BEHIND, IN_TIME, FORMER = "ahead", "behind", "in time", "former"


@dataclass
class Report:
    name: object
    position: object
    time: float
    active: bool
    row: int = 0
    arrival: int | None = None


@dataclass
class Held:
    report: Report
    kind: str  # waiting, early, late, stale, left behind or lagging
    votes: bool
    seen: float
    since: float
    series: list  # the rising times that lead up to it
    n_rows: int = 1

    @property
    def side(self):
        return None if not self.votes else AHEAD if self.kind == "early" else BEHIND


def second_latest(times, least):
    return max([least, *sorted(times)[-2:-1]])


class NaiveWindow:
    """`find_clusters(reports)` groups the live reports; it may leave out clusters that span no more than a window."""

    def __init__(self, window, has_ids=True, find_clusters=lambda reports: []):
        self.window, self.has_ids, self.find_clusters = math.inf if window is None else window, has_ids, find_clusters
        self.clock = self.steady_since = self.last_now = -math.inf
        self.objects, self.held, self.skipped = {}, {}, Counter()
        self.suspects = {}  # how far ahead each last was
        self.leader = None  # the latest report that was taken
        self.n_rows, self.fleet_size, self.unopposed_from = 0, 0, {False: 0, True: 0}
        self.arrivals, self.moves = itertools.count(), Counter()
        self.begin_step()

    @property
    def live(self):
        return sorted((report for report in self.objects.values() if report.active), key=lambda report: report.arrival)

    # What time is it?

    def reach(self, name):
        return self.window / 4 if 0 < self.suspects.get(name, 0) < 2 * self.window else self.window

    def is_stale(self, report):
        return report.name in self.objects and report.time < self.objects[report.name].time

    def side_of(self, report, clock):
        held = self.held.get(report.name)
        if report.time - clock >= self.reach(report.name):
            return AHEAD
        if clock - report.time >= self.window:
            is_backlog = self.steady_since - report.time < self.window and (self.is_stale(report) or not self.has_ids)
            return None if is_backlog else BEHIND
        if self.is_stale(report):
            return None
        lagged_before = held and held.kind in ("late", "lagging") and report.time > held.report.time
        return BEHIND if lagged_before and clock - report.time >= self.window / 2 else IN_TIME

    def ballots(self, rows):
        """Each voter's time, its side, and whether it is a suspect."""
        is_first = self.clock == -math.inf
        found = {name: (report.time, AHEAD if is_first else IN_TIME) for name, report in self.objects.items()}
        found.update({name: (held.report.time, held.side) for name, held in self.held.items() if held.votes})
        found.update(
            {name: (held.report.time, FORMER) for name, held in self.held.items() if held.kind == "left behind"}
        )
        for report in sorted(rows, key=lambda report: report.time):
            if side := AHEAD if is_first else self.side_of(report, self.clock):
                found[report.name] = report.time, side
        return [(time, side, side in (AHEAD, BEHIND) and name in self.suspects) for name, (time, side) in found.items()]

    def elect(self, ballots, may_rise, may_fall):
        """The time, "rises" or "falls", and whether suspects were heard; or None."""
        for with_suspects in (False, True):
            voters = [(time, side) for time, side, is_suspect in ballots if with_suspects or not is_suspect]
            former = [time for time, side in voters if side == FORMER]
            voters = [(time, side) for time, side in voters if side != FORMER]
            ahead, behind = (sorted(time for time, side in voters if side == wanted) for wanted in (AHEAD, BEHIND))
            least = max(2, min(self.fleet_size, 64) // 2 + 1) if with_suspects else 2
            if may_rise and len(ahead) >= least and 2 * len(ahead) >= len(voters):
                median = ahead[-max(2, math.ceil(len(voters) / 2))]
                reached = [time for time in ahead if 0 <= median - time < self.window]
                most_agree = 2 * sum(abs(time - median) <= self.window / 2 for time in ahead) > len(ahead)
                for time in [time for time in ahead if time > median]:
                    if time - (median if most_agree else reached[-1]) < self.window:
                        reached.append(time)
                return reached[-2:][0], "rises", with_suspects
            behind = sorted(behind + former) if len(behind) >= 2 else []
            if may_fall and len(behind) >= least and 2 * len(behind) > len(voters) + len(former):
                median = behind[max(1, (len(voters) + len(former)) // 2)]
                return (
                    second_latest([t for t in behind if t - median < self.window / 2], median),
                    "falls",
                    with_suspects,
                )
        return None

    def reached_by_two(self, rows, start):
        latest = {self.leader.name: self.leader.time} if self.leader else {}
        for report in rows:
            if report.time - start < self.window and self.reach(report.name) == self.window:
                latest[report.name] = max(report.time, latest.get(report.name, -math.inf))
        return second_latest(latest.values(), self.clock)

    def choose(self, rows, now):
        if now > -math.inf:
            back = self.elect(self.ballots(rows), False, True) if self.clock - now >= self.window / 2 else None
            if back and abs(back[0] - now) < self.window:
                return now, "falls", back[2]
            leaps = now - self.clock > self.window or self.clock == -math.inf
            return max(now, self.clock), "leaps" if leaps else "runs", False
        elected = self.elect(self.ballots(rows), True, self.clock - self.last_now >= self.window)
        if self.clock == -math.inf:
            return (elected[0], "leaps", False) if elected else (self.clock, "runs", False)
        if elected:
            return elected
        reached = self.reached_by_two(rows, self.clock)
        times = sorted(r.time for r in rows if self.clock - r.time < self.window and r.time - reached < self.window)
        middle = times[(len(times) - 1) // 2] if times else self.clock
        return self.reached_by_two(rows, min(max(middle, self.clock), reached)), "runs", False

    def is_unopposed(self, held):
        is_suspect = held.report.name in self.suspects
        return held.votes and held.kind != "lagging" and held.report.row >= self.unopposed_from[is_suspect]

    def reconsider(self, may_fall):
        if elected := self.elect(self.ballots([]), True, False):
            return elected
        sides = [AHEAD, BEHIND] if may_fall and self.clock - self.last_now >= self.window else [AHEAD]
        for are_suspects, side in itertools.product((False, True), sides):
            least = 8 if not self.has_ids else 16 if are_suspects else 3
            heard = [
                held
                for name, held in self.held.items()
                if self.is_unopposed(held) and held.side == side and (name in self.suspects) == are_suspects
            ]
            if len(heard) >= 2 and any(
                len(h.series) >= least and h.series[-1] - h.series[0] >= self.window for h in heard
            ):
                self.moves["lasting"] += 1
                return *self.elect([(held.report.time, side, False) for held in heard], True, True)[:2], are_suspects
        return None

    # Held reports

    def hold(self, report, kind, votes):
        name, new = report.name, Held(report, kind, votes, self.clock, self.clock, [report.time])
        side, old = AHEAD if kind == "early" else BEHIND, self.held.get(name)
        before = old if self.has_ids else next((h for h in self.held.values() if h.report.row == report.row - 1), None)
        if before and before.side == side and self.is_unopposed(before) and report.time >= before.report.time:
            new.series = sorted({*before.series, report.time})
        if old and old.kind == "early":
            if kind == "early" and old.seen == self.clock:
                new.n_rows += old.n_rows
            else:
                self.skipped["early"] += old.n_rows
        elif old and old.kind == kind and old.votes and self.clock - old.since < self.window:
            new.n_rows += old.n_rows
        if old and old.side == side and "lagging" not in (kind, old.kind):
            new.since = old.since
        if name in self.suspects or (votes and self.clock - max(new.since, self.steady_since) >= self.window):
            self.suspects[name] = report.time - self.clock
        elif votes:
            self.unopposed_from[True] = self.n_rows
        self.held[name] = new

    def clear(self, name):
        self.suspects.pop(name, None)
        return self.held.pop(name, None)

    def drop(self, name):
        held = self.held.pop(name)
        if held.kind in ("waiting", "early"):
            self.skipped["early"] += held.n_rows
        if held.votes and held.since < held.seen:
            self.suspects[name] = held.report.time - held.seen

    def hold_again(self, report, kind):
        self.hold(replace(report, row=self.n_rows), kind, kind == "early")
        self.n_rows += 1

    def admit(self, names):
        for name in sorted(set(names), key=lambda name: self.held[name].report.row):
            held = self.clear(name)
            if held.kind in ("late", "stale"):
                self.skipped[held.kind] -= held.n_rows
            if name not in self.objects or held.report.time > self.objects[name].time:
                self.store(held.report)

    def sort_held(self, how, with_suspects, first_kept):
        """After a jump. Returns those to admit."""
        admitted = []
        for name, held in list(self.held.items()):
            lead = held.report.time - self.clock
            is_believed = name not in self.suspects or (held.kind != "early" if how == "falls" else with_suspects)
            if held.kind == "lagging" and not (how == "falls" and abs(lead) < self.window):
                self.clear(name)
            elif -self.window < lead < self.reach(name) and is_believed:
                admitted.append(name)
                first_kept = max(first_kept, min(held.report.row, self.call_rows.start))
        for name in [name for name in self.held if name not in admitted]:
            held = self.held[name]
            lead = held.report.time - self.clock
            is_new = held.kind == "left behind" and held.report.row >= self.call_rows.stop
            if how != "falls" and not is_new and (lead < self.reach(name) or held.report.row < first_kept):
                self.drop(name)
                continue
            if lead > 0 and held.kind != "early":
                self.skipped[held.kind] -= held.n_rows * (held.kind in ("late", "stale"))
                held.kind, held.votes, held.series = "early", True, [held.report.time]
            held.seen = held.since = self.clock
            if name in self.suspects:
                self.suspects[name] = lead
        return admitted

    def release_due(self):
        """Returns those to admit."""
        admitted = []
        for name, held in list(self.held.items()):
            may_be_reached = held.kind in ("waiting", "early") and name not in self.suspects
            is_near = may_be_reached and held.report.time - held.seen < 2 * self.window
            if self.clock >= (held.report.time if is_near else held.seen + self.window):
                if may_be_reached and 0 <= self.clock - held.report.time < self.window:
                    admitted.append(name)
                else:
                    self.drop(name)
        return admitted

    def withdraw_ahead(self, has_fallen):
        if self.leader and (has_fallen or self.leader.time - self.clock >= self.window):
            self.leader = None
        for report in [*self.live, *(report for report in self.objects.values() if not report.active)]:
            held, lead = self.held.get(report.name), report.time - self.clock
            has_lagged = held and held.kind == "lagging"
            if lead >= self.window or (has_fallen and lead > 0 and not has_lagged):
                del self.objects[report.name]
                if report.active and (not held or has_lagged):
                    self.hold_again(report, "early")
                    if has_fallen and lead < 2 * self.window:
                        self.suspects[report.name] = lead

    # Rows

    def store(self, report):
        if report.time > max(self.clock, self.leader.time if self.leader else -math.inf):
            self.leader = report
        if report.time > self.clock and report.active:
            self.replaced.setdefault(report.name, self.objects.get(report.name))
        self.objects.pop(report.name, None)  # so that the dict is in the order of the last rows
        self.objects[report.name] = replace(report, arrival=self.was_live.get(report.name))
        self.reported.add(report.name)

    def take_early(self, report):
        held = self.held.get(report.name)
        if held and held.kind == "early" and report.time < held.report.time:
            is_close = held.report.time - report.time < self.window
            if is_close or held.report.row >= self.call_rows.start:
                self.skipped["stale"] += 1
                return
        self.hold(report, "early", True)

    def take_late(self, report, lag_from):
        held, kind = self.held.get(report.name), "stale" if self.is_stale(report) else "late"
        votes = lag_from - report.time >= self.window and self.side_of(report, lag_from) == BEHIND
        self.skipped[kind] += 1
        if kind == "stale" and (not votes or report.name in self.reported):
            return
        if held and held.kind in ("waiting", "early"):
            return
        if not (held and held.report.row >= self.call_rows.start and held.report.time > report.time):
            self.hold(report, kind, votes)

    def take_in_time(self, report, lag_from, may_lag):
        name, held = report.name, self.held.get(report.name)
        votes = self.side_of(report, lag_from) == BEHIND and (held.votes or held.report.row < self.call_rows.start)
        if held and held.kind == "early" and held.report.time > report.time:
            is_near = held.report.time - self.clock < self.window and name not in self.suspects
            if not is_near and held.report.row not in self.call_rows:
                self.drop(name)
                self.clear(name)
        elif not (held and held.kind == "waiting" and max(report.time, held.report.time) > self.clock):
            self.clear(name)
        self.store(report)
        if may_lag and self.has_ids and lag_from - report.time >= self.window / 2 and name not in self.held:
            self.hold(report, "lagging", votes)

    # Steps

    def begin_step(self):
        self.was_live = {report.name: report.arrival for report in self.live}
        self.replaced, self.reported = {}, set()

    def find_ends(self):
        """The objects that must leave so that no cluster spans over a window: the old ones, and the new ones."""
        too_old, too_new = set(), set()
        for cluster in self.find_clusters(self.live):
            newer = [report for report in cluster if any(report.time - other.time > self.window for other in cluster)]
            if 2 * len(newer) > len(cluster):
                too_old |= {old.name for old in cluster if all(new.time - old.time > self.window for new in newer)}
            else:
                too_new |= {report.name for report in newer}
        return too_old, [report.name for report in self.live if report.name in too_new]

    def settle(self, spared=None):
        for name, report in list(self.objects.items()):
            if self.clock - report.time >= self.window and name not in (spared or ()):
                del self.objects[name]
            elif report.active and report.arrival is None:
                report.arrival = next(self.arrivals)
        while spared is None and any(ends := self.find_ends()):
            too_old, too_new = ends
            self.moves["held back"] += bool(too_new)
            self.moves["outnumbered"] += bool(too_old)
            for name in too_old:
                self.skipped["late"] += name in self.reported
                del self.objects[name]
            for name in too_new:
                report, earlier = self.objects.pop(name), self.replaced.get(name)
                held = self.held.get(name)
                gives_way = (
                    held and (held.kind, held.seen) == ("waiting", self.clock) and held.report.time <= report.time
                )
                if held and held.kind in ("waiting", "early") and not gives_way:
                    self.skipped["early"] += 1
                else:
                    self.hold_again(report, "waiting")
                if earlier and earlier.time < report.time and self.clock - earlier.time < self.window:
                    self.objects[name] = replace(earlier, arrival=report.arrival)
        self.n_steps += 1
        self.begin_step()

    def cross_gap(self, time, rows):
        if self.clock > -math.inf and time - self.clock > self.window:
            self.clock, known = (
                time,
                [row for row in rows if row.name in self.objects and time - row.time < self.window],
            )
            self.settle(spared={row.name for row in known if row.time - self.objects[row.name].time < self.window})

    def play_passed(self, time):
        passed = [
            held.report
            for name, held in self.held.items()
            if held.kind == "waiting"
            or (
                held.kind == "early"
                and name not in self.suspects
                and (self.is_unopposed(held) or held.report.time - held.seen < 2 * self.window)
            )
        ]
        passed = sorted((report for report in passed if time - report.time >= self.window), key=lambda r: r.time)
        while passed:
            together = [report for report in passed if report.time - passed[0].time < self.window]
            passed = passed[len(together) :]
            self.cross_gap(together[-1].time, [])
            self.clock = max(self.clock, together[-1].time)
            self.admit(report.name for report in together)
            self.settle()

    def take(self, rows, time, how, with_suspects, may_lag=False):
        old_clock = self.clock
        self.moves[how] += 1
        if how == "rises":
            if (
                self.clock - self.steady_since < self.window
                and self.has_ids
                and len(rows) <= max(1, len(self.objects) // 2)
            ):
                for report in self.live:
                    if time - report.time >= self.window and report.name not in self.held:
                        self.hold_again(report, "left behind")
            self.play_passed(time)
        self.cross_gap(time, rows)
        self.clock = time
        if how == "falls":
            self.steady_since, self.fleet_size = min(self.steady_since, time), 0
            self.withdraw_ahead(True)
        elif how != "runs":
            self.steady_since = time
            if old_clock == -math.inf:
                self.withdraw_ahead(False)
        others = []
        for report in rows:
            if time > -math.inf and report.time - time >= self.reach(report.name):
                self.take_early(report)
            else:
                others.append(report)
        if how == "runs":
            self.admit(self.release_due())
        else:
            keeps_none = how == "leaps" or any(time - report.time < self.window for report in others)
            self.admit(self.sort_held(how, with_suspects, self.call_rows.start if keeps_none else 0))
        has_news = False
        for report in others:
            if time - report.time >= self.window:
                self.take_late(report, min(old_clock, time))
            elif self.is_stale(report):
                self.skipped["stale"] += 1
            else:
                has_news |= report.name not in self.objects or report.time > self.objects[report.name].time
                self.take_in_time(report, min(old_clock, time), may_lag)
        if has_news:
            self.unopposed_from = dict.fromkeys((False, True), self.n_rows)
        self.settle()

    def update(self, rows, now=-math.inf):
        """Rows are (name, position, time, active)."""
        self.call_rows, self.n_steps = range(self.n_rows, self.n_rows + len(rows)), 0
        rows = [Report(*row, number) for row, number in zip(rows, self.call_rows, strict=True)]
        self.n_rows += len(rows)
        move = self.choose(rows, now)
        may_fall = move[1] == "runs"
        if now > -math.inf:
            self.last_now = now
        self.take(rows, *move, may_lag=now == -math.inf)
        while now == -math.inf and (move := self.reconsider(may_fall)):
            self.take([], *move)
            may_fall = False
        self.fleet_size = max(self.fleet_size, sum(side != FORMER for _, side, _ in self.ballots([])))

    def remove(self, names):
        self.n_steps = 0
        for name in names:
            if name in self.held:
                self.drop(name)
            self.clear(name)
            self.objects.pop(name, None)
            if self.leader and self.leader.name == name:
                self.leader = None
        self.settle()
