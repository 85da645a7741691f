"""The clock of a stream without a window, on plain dicts, with every count taken afresh."""

import itertools
import math
import statistics
from collections import Counter
from dataclasses import dataclass, replace

from clock_oracle import Report


@dataclass
class Vote:
    report: Report
    kind: str  # early, waiting, lagging, stale or earlier
    since: float = -math.inf
    series_start: float = math.inf
    n_series: int = 0
    n_rows: int = 0
    was_live: bool = False
    is_long: bool = False


class NaiveWindowless:
    window, n_steps = math.inf, 1

    def __init__(self):
        self.clock = self.steady_since = self.last_now = self.previous_time = -math.inf
        self.jumped_from, self.leader, self.intervals = math.inf, None, []
        self.objects, self.held, self.skipped, self.moves = {}, {}, Counter(), Counter()
        self.n_rows = self.unopposed_from = self.support = 0
        self.has_turns, self.lasting_row, self.arrivals = False, -1, itertools.count()
        self.first_time, self.n_since_first = math.inf, 0

    @property
    def live(self):
        return sorted((report for report in self.objects.values() if report.active), key=lambda report: report.arrival)

    @property
    def front(self):
        return max(self.clock, self.leader.time if self.leader else -math.inf)

    @property
    def tolerance(self):
        return 5 * statistics.median([*[86_400 / 5] * 15, *self.intervals][-15:])

    def votes(self, *kinds):
        return [vote for vote in self.held.values() if vote.kind in kinds]

    def walk(self, start, times):
        for time in sorted(times):
            if 0 < time - start <= self.tolerance:
                start = time
        return start

    def learn(self, rows):
        front, tolerance = self.front, self.tolerance
        for row in rows[:: math.ceil(len(rows) / 15) or 1]:
            old = self.objects.get(row.name)
            if row.time - front <= tolerance and not (old and old.time < self.steady_since <= row.time):
                interval = row.time - old.time if old else 50 * (row.time - front)
                self.intervals += [interval] * int(interval > 0)

    def jump(self, time, support):
        self.intervals.append(time - self.front)
        self.jumped_from, self.steady_since, self.support = self.front, time, support
        self.held = {name: vote for name, vote in self.held.items() if vote.kind in ("early", "waiting")}

    def trust(self, report, moves_clock):
        if moves_clock and self.leader and self.leader.name != report.name:
            self.clock = max(self.clock, min(self.leader.time, report.time))
        if report.time > self.front:
            self.leader = report

    def store(self, report):
        self.objects.pop(report.name, None)
        self.objects[report.name] = replace(report, arrival=self.was_live.get(report.name))

    def admit(self, limit, moves_clock):
        for vote in sorted(self.votes("early", "waiting"), key=lambda vote: vote.report.row):
            report = vote.report
            if report.time <= limit:
                del self.held[report.name]
                if vote.was_live and report.time - self.steady_since > self.tolerance:
                    continue
                self.moves.update(["restored"] * vote.was_live)
                if report.time > self.objects[report.name].time:
                    self.store(report)
                self.trust(report, moves_clock)

    def rise(self, times, n_voters, rows):
        time = sorted(times)[-max(2, math.ceil(n_voters / 2))]
        self.moves["rises"] += 1
        limit = self.walk(time, [row.time for row in rows] + [v.report.time for v in self.votes("early", "waiting")])
        self.jump(time, len(times))
        self.admit(limit, True)
        return limit

    def fall(self, votes, now):
        time = statistics.median_high(vote.report.time for vote in votes)
        self.held = {name: vote for name, vote in self.held.items() if vote.kind in ("early", "waiting")}
        times = {name: report.time for name, report in self.objects.items()}
        times.update({vote.report.name: vote.report.time for vote in votes})
        limit = self.walk(time, times.values())
        if limit >= self.front or self.last_now - limit > self.tolerance:
            return
        self.moves["falls"] += 1
        for vote in sorted(votes, key=lambda vote: vote.report.row):
            if vote.kind == "stale":
                self.skipped["stale"] -= vote.n_rows
                self.store(vote.report)
            elif vote.kind == "earlier" and vote.report.time <= limit:
                self.skipped["stale"] -= vote.n_rows
                old = replace(self.objects[vote.report.name], row=vote.report.row)
                self.held[old.name] = Vote(old, "waiting", was_live=True)
                self.store(vote.report)
                self.moves["starts anew"] += 1
        old_clock, self.clock, self.leader = self.clock, self.last_now, None
        for report in self.objects.values():
            if report.time <= limit:
                self.trust(report, now == -math.inf)
        self.clock = min(self.clock, old_clock)
        for report in self.objects.values():
            if report.time > limit and not (report.name in self.held and self.held[report.name].kind == "early"):
                self.held[report.name] = Vote(replace(report, row=0), "early", self.clock, report.time, 1)
        self.steady_since, self.jumped_from, self.support = min(self.steady_since, time), math.inf, len(votes)
        self.unopposed_from, self.first_time = self.n_rows, min(self.first_time, time)

    def follow_series(self, row):
        old = self.held.get(row.name)
        if old and old.kind not in ("earlier", "lagging") and not old.was_live:
            return
        new = Vote(row, "earlier", n_series=1, n_rows=1)
        if old and old.kind == "earlier" and old.report.time - row.time <= self.tolerance:
            if row.time < old.report.time:
                old.n_rows += 1
                return
            new.n_series, new.n_rows = old.n_series + (row.time > old.report.time), old.n_rows + 1
        history = row.row + 1 - self.skipped["stale"] - max(0, self.n_since_first - 512 * len(self.objects))
        new.is_long = new.n_series >= 8 and new.n_series > 2 * history / len(self.objects)
        self.held[row.name] = new

    def is_suspect(self, vote):
        return self.clock - max(vote.since, self.steady_since) > self.tolerance

    def take(self, row, limit, first_row, moves_clock):
        """Returns whether the row opposes the votes for a later time."""
        name, tolerance = row.name, self.tolerance
        is_far = row.time > limit and row.time - self.front > tolerance
        old, vote = self.objects.get(name), self.held.get(name)
        vote = None if vote and vote.kind == "earlier" else vote
        early = vote if vote and vote.kind == "early" else None
        goes_on, self.previous_time = old and old.time == self.previous_time, row.time
        self.has_turns |= bool(old and not goes_on)
        is_track = early and early.report.row == row.row - 1 and moves_clock and first_row and not self.has_turns
        if is_track and 0 < row.time - old.time <= tolerance:
            is_far = False
        is_stale = old and row.time < old.time
        if early and row.time < early.report.time:
            if early.series_start - row.time <= tolerance:
                early.series_start, is_stale = min(early.series_start, row.time), True
            elif self.clock - row.time > tolerance or (is_far and early.report.row >= self.unopposed_from):
                is_stale = True
            elif old.time == early.report.time:
                is_stale = False
                self.moves["gives way"] += 1
        if is_stale:
            self.skipped["stale"] += 1
            is_in_gap = self.jumped_from - tolerance <= row.time < self.steady_since - 10_000 * tolerance
            if row.time < self.first_time - tolerance < math.inf:
                self.follow_series(row)
            elif is_in_gap and (not vote or vote.kind == "stale" or vote.was_live):
                vote = vote if vote and vote.kind == "stale" else None
                newest = vote.report if vote and vote.report.time > row.time else row
                self.held[name] = Vote(newest, "stale", n_rows=1 + (vote.n_rows if vote else 0))
            return False
        self.store(row)
        self.n_since_first += row.time >= self.first_time
        self.ends_series |= self.old_front - row.time <= tolerance and (not old or row.time != old.time)
        if is_far:
            new = self.held[name] = Vote(row, "early", early.since if early else self.clock, row.time, 1)
            if early and early.report.row >= self.unopposed_from and row.time >= early.report.time:
                new.series_start, new.n_series = early.series_start, early.n_series + (row.time > early.report.time)
            if new.n_series >= 3 and row.time - new.series_start >= tolerance and not self.is_suspect(new):
                self.lasting_row = row.row
            return False
        opposes = row.time >= self.clock and (not old or row.time != old.time)
        if not old:
            lags = self.steady_since - row.time > tolerance
        else:
            lags = self.old_front - row.time > tolerance and (not goes_on or bool(vote and vote.n_series))
        if vote and vote.kind in ("early", "waiting") and row.time < vote.report.time and not (lags and vote.was_live):
            if vote.report.row < first_row:
                vote.kind = "waiting"
        else:
            self.held.pop(name, None)
            if lags:
                self.held[name] = Vote(row, "lagging", n_series=int(bool(old)))
        self.support += self.old_front - row.time <= tolerance
        self.trust(row, moves_clock)
        return opposes

    def update(self, rows, now=-math.inf):
        """Rows are (name, position, time, active)."""
        rows = [Report(*row, self.n_rows + number) for number, row in enumerate(rows)]
        first_row, times, by_rows = self.n_rows, [row.time for row in rows], now == -math.inf
        self.n_rows += len(rows)
        self.was_live = {report.name: report.arrival for report in self.live}
        if self.steady_since == -math.inf:
            self.steady_since = min([*times, *[now] * (not by_rows)], default=-math.inf)
        if not by_rows:
            if self.front > -math.inf and now - self.front > self.tolerance:
                self.jump(now, len(self.objects))
            self.clock, self.last_now = max(self.clock, now), now
        self.learn(rows)
        self.old_front, self.ends_series = self.front, False
        limit = self.front if self.front > -math.inf or not rows else statistics.median_low(times)
        limit = self.walk(limit, times)
        while by_rows and any(time > limit for time in times):
            ahead = {vote.report.name: vote.report.time for vote in self.votes("early") if vote.report.time > limit}
            for row in rows:
                if row.time > limit:
                    ahead[row.name] = max(row.time, ahead.get(row.name, -math.inf))
            n_voters = len({*self.objects, *(row.name for row in rows)})
            if len(ahead) < 2 or 2 * len(ahead) < n_voters:
                break
            limit = self.rise(ahead.values(), n_voters, rows)
        if sum(self.take(row, limit, first_row, by_rows) for row in rows):
            self.unopposed_from = self.n_rows
            self.ends_series = True
        if self.ends_series:
            self.held = {name: vote for name, vote in self.held.items() if vote.kind != "earlier"}
        if self.first_time == math.inf and self.front > -math.inf:
            self.first_time = self.front
        unopposed = [vote for vote in self.votes("early") if vote.report.row >= self.unopposed_from]
        are_mostly_new = 2 * self.n_rows < 3 * len(self.objects)
        if by_rows and (self.lasting_row >= self.unopposed_from or (are_mostly_new and len(unopposed) >= 32)):
            ahead = [v.report.time for v in unopposed if v.report.time > self.front and not self.is_suspect(v)]
            if len(ahead) >= 2:
                self.moves["lasting"] += 1
                self.rise(ahead, len(ahead), [])
                self.lasting_row = -1
        behind = self.votes("lagging", "stale")
        n_long = sum(vote.is_long for vote in self.votes("earlier"))
        if n_long and n_long + len(behind) > len(self.objects) // 2:
            self.fall(behind + self.votes("earlier"), now)
        elif len(behind) >= 2 and len(behind) > min(len(self.objects) // 2, self.support):
            self.fall(behind, now)
        self.admit(self.clock, False)
        for report in self.objects.values():
            if report.active and report.arrival is None:
                report.arrival = next(self.arrivals)

    def remove(self, names):
        for name in names:
            self.objects.pop(name, None)
            self.held.pop(name, None)
            if self.leader and self.leader.name == name:
                self.leader = None
