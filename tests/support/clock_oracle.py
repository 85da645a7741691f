"""The rule of the clock on plain dicts, with every count taken afresh: what time it is, and who is live."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, replace
from statistics import median_low

AHEAD, BEHIND, IN_TIME, FORMER = "ahead", "behind", "in time", "former"


@dataclass
class Report:
    name: object
    position: object
    time: float
    active: bool
    row: int = 0
    arrival: int | None = None
    came_ahead: bool = False  # of the clock, and its object was not present


@dataclass
class Held:
    report: Report
    kind: str  # waiting, early, replaced, late, stale or left behind
    votes: bool
    seen: float
    since: float
    series: list  # the rising times that lead up to it
    n_rows: int = 1
    was_live: bool = False
    is_contradicted: bool = False
    stands_out: bool = False
    n_taken: int = 0  # rows since it came
    call: int = 0  # its first row

    @property
    def side(self):
        return None if not self.votes else AHEAD if self.kind == "early" else BEHIND


@dataclass(eq=False)
class Kept:
    """A report that was given up, with what stood against it then."""

    held: Held
    support: int
    was_suspect: bool
    offset: float


@dataclass
class Lag:
    """An object's last row, if it was well behind the clock."""

    time: float
    seen: float
    n_rows: int  # such rows in a row


def second_latest(times, least):
    return max([least, *sorted(times)[-2:-1]])


def rising_medians(times):
    """Isotonic median regression, by its max-min formula."""
    n = len(times)
    medians = [[median_low(times[start : stop + 1]) for stop in range(start, n)] for start in range(n)]
    return [max(min(medians[start][i - start :]) for start in range(i + 1)) for i in range(n)]


class NaiveWindow:
    """`find_clusters(reports)` groups the live reports; it may leave out clusters that span no more than a window."""

    def __init__(self, window, has_ids=True, find_clusters=lambda reports: []):
        self.window, self.has_ids, self.find_clusters = math.inf if window is None else window, has_ids, find_clusters
        self.clock = self.steady_since = self.last_now = self.careful_since = self.ceiling = -math.inf
        self.counted_at = self.recent_fleet = self.recent_fleet_at = self.n_opposing = self.series_from = 0
        self.lags, self.in_order_since, self.in_order_for, self.back_time = {}, -math.inf, 0, -math.inf
        self.objects, self.held, self.skipped = {}, {}, Counter()
        self.suspects, self.outvoted, self.is_in_doubt, self.is_contested = set(), set(), False, False
        self.kept, self.offsets, self.last_votes, self.jumped_at, self.support = [], {}, {}, 0, 0
        self.supports, self.n_against, self.was_backed = {}, Counter(), False
        self.old_times = {}  # of rows that may be sent again, each with its last row number and when it came
        self.windows_passed = 0.0
        self.leader = None  # the latest report that was taken
        self.taken_until, self.latest_near, self.agreeing_since, self.lagged = 0, -math.inf, -math.inf, []
        self.n_rows, self.fleet_size, self.unopposed_from = 0, 0, {False: 0, True: 0}
        self.arrivals, self.moves = itertools.count(), Counter()
        self.begin_step()

    @property
    def live(self):
        return sorted((report for report in self.objects.values() if report.active), key=lambda report: report.arrival)

    # What time is it?

    @property
    def is_careful(self):
        return self.careful_since > -math.inf and self.clock - self.careful_since < 2 * self.window

    @property
    def may_trail(self):
        return self.is_careful and self.clock - self.in_order_since >= self.window

    @property
    def is_time_given(self):
        return self.clock - self.last_now < self.window

    @property
    def n_in_time(self):
        return sum(not (name in self.held and self.held[name].votes) for name in self.objects)

    def note_doubt(self, time, how, n_votes):
        votes = [held for name, held in self.held.items() if held.votes and name not in self.suspects]
        n_for, n_against = self.n_in_time, max(Counter(held.side for held in votes).values(), default=0)
        is_close = self.is_close(n_for, n_against) and not self.is_time_given
        is_short = 2 * sum(held.report.time - time >= self.window for held in votes) >= n_votes
        is_weak = (how == "rises" and is_short) or (how == "runs" and is_close)
        self.is_in_doubt = self.has_ids and (is_weak or 8 * self.recent_fleet < self.fleet_size)
        self.was_backed = how == "runs" and self.support > max(8, 2 * n_against)
        n_heard = n_for + sum(map(self.is_unopposed, self.trusted_ahead))
        is_backed = (n_heard > 8 and 2 * n_heard > self.recent_fleet) or 2 * n_for > self.fleet_size
        n_opposed = len(self.trusted_ahead) - (n_heard - n_for)
        is_contested = self.is_contested or self.n_opposing > 8
        self.n_to_refute = max(n_for / 2, n_opposed) if is_backed and not is_contested else math.inf

    def may_blame(self, held):
        return not self.is_in_doubt or (self.was_backed and abs(held.report.time - held.seen) >= 2 * self.window)

    def is_close(self, n_for, n_against):
        return n_for <= min(n_against * (2 if n_for <= 8 else 1), self.fleet_size / 2)

    def is_catching_up(self, report):
        held = self.held.get(report.name)
        return bool(held) and held.kind == "late" and report.time < self.clock and self.may_be_in_gap

    def known_offset(self, name):
        last = self.last_votes[name]
        return last.report.time - last.seen if last.report.row < self.unopposed_from[False] else self.offsets[name]

    def is_still_slow(self, report):
        held = self.held.get(report.name)
        if report.name not in self.suspects or self.is_time_given:
            return False
        offset = self.known_offset(report.name)
        if self.may_be_in_gap and offset < 0 and abs(report.time - offset - self.back_time) < self.window / 2:
            return True
        if not held or held.kind not in ("late", "stale"):
            return False
        goes_on = held.report.row < self.unopposed_from[False] and self.leader
        is_behind = self.may_be_in_gap or (goes_on and self.leader.time - report.time >= self.window)
        return bool(is_behind) and held.seen == self.clock and 0 <= report.time - held.report.time < self.window

    def is_stale(self, report):
        return report.name in self.objects and report.time < self.objects[report.name].time

    def old_time(self, name):
        time, until, seen = self.old_times.get(name, (None, 0, 0))
        return time if self.call_rows.start < until and self.windows_passed - seen < 8 else -math.inf

    def is_repeat(self, report):
        present, held = self.objects.get(report.name), self.held.get(report.name)
        known = [present, held.report if held and held.kind in ("waiting", "early") else None]
        lead, is_run_through = self.old_time(report.name) - report.time, self.steady_since - report.time < self.window
        is_old = lead == 0 or (is_run_through and not present and 0 < lead < 16 * self.window)
        return is_old or any(each and each.time == report.time for each in known)

    def is_news(self, report):
        return not self.is_stale(report) and not self.is_repeat(report)

    def note_old_time(self, report, is_repeat, is_late, may_be_in_gap=False):
        old_time, until = self.old_time(report.name), self.n_rows + 131_072
        if self.is_stale(report) or not self.has_ids:
            return
        may_expire = may_be_in_gap or self.clock - report.time >= self.window / 2
        if is_repeat and (-math.inf < old_time <= report.time or may_expire):
            if report.time >= old_time:
                self.old_times[report.name] = report.time, until, self.windows_passed
        elif not is_repeat:
            self.old_times[report.name] = report.time, until * is_late, self.windows_passed

    def side_of(self, report, clock):
        if report.time - clock >= self.window:
            return AHEAD
        if self.is_repeat(report):
            return None
        if clock - report.time >= self.window:
            is_backlog = self.steady_since - report.time < self.window and (self.is_stale(report) or not self.has_ids)
            return None if is_backlog else BEHIND
        return None if self.is_stale(report) or self.is_still_slow(report) else IN_TIME

    def votes(self, rows):
        """Each voter's time and side, by its name."""
        is_first = self.clock == -math.inf
        found = {name: (held.report.time, FORMER) for name, held in self.held.items() if held.kind == "left behind"}
        found.update({name: (report.time, AHEAD if is_first else IN_TIME) for name, report in self.objects.items()})
        found.update({name: (held.report.time, held.side) for name, held in self.held.items() if held.votes})
        for report in sorted(rows, key=lambda report: report.time):
            if side := AHEAD if is_first else self.side_of(report, self.clock):
                found[report.name] = report.time, side
        return found

    def ballots(self, rows):
        """Each voter's time, its side, and whether it is a suspect."""
        votes = self.votes(rows).items()
        return [(time, side, side in (AHEAD, BEHIND) and name in self.suspects) for name, (time, side) in votes]

    @property
    def trusted_ahead(self):
        return [held for name, held in self.held.items() if held.side == AHEAD and name not in self.suspects]

    @property
    def may_be_in_gap(self):
        return any(map(self.is_unopposed, self.trusted_ahead))

    def may_rise(self, rows):
        n_ahead = sum(side == AHEAD for _, side, _ in self.ballots(rows))
        if not all(map(self.is_unopposed, self.trusted_ahead)):
            return 2 * n_ahead > self.recent_fleet
        return not self.is_careful or 2 * n_ahead >= self.recent_fleet

    def correct_rise(self, time, rows):
        """Stop before fast votes, and go past slow ones."""
        ahead = {name: time for name, (time, side) in self.votes(rows).items() if side == AHEAD}
        ahead = {name: time for name, time in ahead.items() if name not in self.suspects}
        in_batch = {report.name for report in rows if self.side_of(report, self.clock) == AHEAD} & set(ahead)
        if len(in_batch) >= 3:
            median = median_low(ahead[name] for name in in_batch)
            earlier = [each for name, each in ahead.items() if name not in in_batch and each - time < self.window]
            if time - median >= self.window and any(each - median >= self.window for each in earlier):
                self.moves["stopped before fast votes"] += 1
                time = min(time, max(median, median_low(ahead.values())))
        unopposed = {held.report.name for held in self.trusted_ahead if self.is_unopposed(held)}
        new = [each for name, each in ahead.items() if name in in_batch | unopposed]
        if sum(each - time >= self.window for each in new) > max(8, len(new) / 2):
            self.moves["passed slow votes"] += 1
            return median_low(new)
        return time

    def rise(self, ahead, median):
        reached = [time for time in ahead if 0 <= median - time < self.window]
        most_agree = 2 * sum(abs(time - median) <= self.window / 2 for time in ahead) > len(ahead)
        for time in [time for time in ahead if time > median]:
            if time - (median if most_agree else reached[-1]) < self.window:
                reached.append(time)
        time, most = reached[-2:][0], len(ahead) // 2 + 1
        close = [a for a, b in zip(ahead, ahead[most - 1 :], strict=False) if b - a < self.window / 2]
        return median if close and median - close[0] < self.window <= time - close[0] else time

    def elect(self, ballots, may_rise, may_fall, may_suspects_rise=False, may_be_careful=True):
        """The time, "rises" or "falls", whether suspects were heard, and the votes for it; or None."""
        for with_suspects in (False, True):
            voters = [(time, side) for time, side, is_suspect in ballots if with_suspects or not is_suspect]
            former = [time for time, side in voters if side == FORMER]
            voters = [(time, side) for time, side in voters if side != FORMER]
            ahead, behind = (sorted(time for time, side in voters if side == wanted) for wanted in (AHEAD, BEHIND))
            least = max(2, self.fleet_size // 2 + 1) if with_suspects else 2
            may_rise &= may_suspects_rise or not with_suspects
            if may_rise and len(ahead) >= least and 2 * len(ahead) >= len(voters):
                median = ahead[-max(2, math.ceil(len(voters) / 2))]
                time = self.rise(ahead, median)
                if self.is_careful and may_be_careful:
                    time = min(time, max(median, median_low(ahead)) + self.window / 4)
                return time, "rises", with_suspects, len(ahead)
            former = [time for time in former if len(behind) >= 2 and abs(time - behind[-2]) < 2 * self.window]
            behind = sorted(behind + former)
            if may_fall and len(behind) >= least and 2 * len(behind) > len(voters) + len(former):
                median = behind[max(1, (len(voters) + len(former)) // 2)]
                return (
                    second_latest([t for t in behind if t - median < self.window / 2], median),
                    "falls",
                    with_suspects,
                    len(behind),
                )
        return None

    def count_ballots(self, rows, may_fall):
        ballots, may_suspects_rise = self.ballots(rows), not rows and not self.may_be_in_gap
        elected = self.elect(ballots, self.may_rise(rows), may_fall, may_suspects_rise)
        if elected and elected[1:3] == ("rises", False):
            return self.correct_rise(elected[0], rows), *elected[1:]
        return elected

    def reached_by_two(self, rows, start):
        latest = {self.leader.name: self.leader.time} if self.leader else {}
        for report in rows:
            if report.time - start < self.window and not self.is_still_slow(report):
                latest[report.name] = max(report.time, latest.get(report.name, -math.inf))
        return second_latest(latest.values(), self.clock)

    def follow(self, rows):
        reached = self.reached_by_two(rows, self.clock)
        new = [report for report in rows if report.time > self.clock or not self.is_repeat(report)]
        times = sorted(r.time for r in new if self.clock - r.time < self.window and r.time - reached < self.window)
        middle = times[(len(times) - 1) // 2] if times else self.clock
        return self.reached_by_two(rows, min(max(middle, self.clock), reached))

    def median(self, rows, least_if_silent=-math.inf):
        votes = {name: (time, side) for name, (time, side) in self.votes(rows).items() if side != FORMER}
        are_most_late = 2 * sum(side == BEHIND for _, side in votes.values()) > len(votes)
        waiting = {name: held.report.time for name, held in self.held.items() if held.kind == "waiting"}
        for name, (time, side) in votes.items():
            if name in waiting and not (side == IN_TIME and time < waiting[name]):
                del waiting[name]
        votes = {name: vote for name, vote in votes.items() if name not in waiting}
        gone = self.lagging.keys() - self.votes(rows).keys() - self.suspects - waiting.keys()
        times = [self.lags[name].time for name in gone if self.lags[name].n_rows >= 2]
        times = [*waiting.values(), *(time for time in times if self.clock - time < 2 * self.window)]
        for name, (time, side) in votes.items():
            is_heard = are_most_late or side == IN_TIME or name not in self.suspects
            held, report = self.held.get(name), self.objects.get(name)
            has_stayed_ahead = held and held.side == AHEAD and held.since != held.seen
            is_heard &= not (side == AHEAD and (report or has_stayed_ahead))
            if not is_heard or abs(self.clock - time) >= 2 * self.window:
                continue
            is_silent = report and report.time == time and name not in self.lagging
            times.append(max(least_if_silent, time + report.came_ahead * self.window / 2) if is_silent else time)
        return sorted(times)[(len(times) - 1) // 2] if times else self.clock

    def near_and_new(self, rows):
        return [row for row in rows if abs(row.time - self.clock) < 16 * self.window and self.is_news(row)]

    def median_of_batch(self, rows):
        rows = sorted(self.near_and_new(rows), key=lambda report: report.time)
        times = {report.name: report.time for report in rows if report.name not in self.suspects}.values()
        least = max(8, self.recent_fleet // 2, len(times) // 2) + 1
        time = sorted(times)[-least] if len(times) >= least else -math.inf
        return time if time - self.clock >= self.window / 2 else -math.inf

    def is_lag(self, report, clock, target):
        is_behind = 0 < clock - report.time < 2 * self.window and target - report.time >= self.window / 2
        return self.has_ids and is_behind and self.is_news(report)

    @property
    def lagging(self):
        return {name: lag for name, lag in self.lags.items() if self.clock - lag.seen < self.window}

    def is_count_due(self, n_in_a_round):
        return n_in_a_round * (self.n_rows - self.counted_at) >= len(self.objects)

    def may_end_in_fast_rows(self, rows, target):
        latest = max(self.clock, self.leader.time if self.leader else -math.inf)
        times = [
            row.time for row in self.near_and_new(rows) if row.time <= target and latest - row.time < 2 * self.window
        ]
        if any(latest - time >= self.window / 2 for time in times):
            return True
        if any(b - a >= self.window / 4 for a, b in itertools.pairwise(sorted(times))):
            return True
        n_in_middle = sum(abs(time - median_low(times)) < self.window / 4 for time in times)
        return 5 * sum(target - time < self.window / 2 for time in times) < 3 * n_in_middle

    def makes_own_rows_late(self, rows, target):
        times = [report.time for report in self.near_and_new(rows)]
        makes_late = any(self.clock - time < self.window / 2 and target - time >= self.window for time in times)
        return makes_late and self.may_end_in_fast_rows(rows, target) and target - self.median(rows) >= self.window / 2

    def is_pulled(self, rows, target):
        lags = [report for report in rows if self.is_lag(report, self.clock, target)]
        is_late = any(target - report.time >= self.window and report.name not in self.suspects for report in lags)
        if not (lags and self.is_count_due(16 if is_late else 6)):
            return False
        self.counted_at = self.n_rows
        n_lags = {name: 0 for name, report in self.objects.items() if target - report.time < self.window}
        n_lags |= {name: lag.n_rows for name, lag in self.lagging.items()}
        for report in rows:
            if -2 * self.window < report.time - self.clock < self.window and self.is_news(report):
                n_lags[report.name] = (n_lags.get(report.name, 0) + 1) * self.is_lag(report, self.clock, target)
        counts = [n for name, n in n_lags.items() if name not in self.suspects]
        n_twice, n_others = sum(n >= 2 for n in counts), counts.count(0)
        return len(counts) > 2 * n_others if is_late else n_twice > max(n_others, counts.count(1), 2)

    def watch(self, rows, target):
        """Become or stay careful, if these rows show that a few clocks are a little fast."""
        if self.is_careful:
            if any(self.window / 2 <= report.time - self.clock < 2 * self.window for report in rows):
                self.careful_since = self.clock
        elif (is_guess := self.makes_own_rows_late(rows, target)) or self.is_pulled(rows, target):
            self.careful_since, self.counted_at, self.in_order_for = self.clock, 0, 1.75 * self.window * is_guess
            self.latest_near = max([self.latest_near, *(report.time for report in self.near_and_new(rows))])

    def note_lag(self, report, old_clock):
        if self.is_lag(report, old_clock, self.clock):
            last = self.lags.get(report.name)
            n_rows = last.n_rows + 1 if last and self.clock - last.seen < self.window else 1
            self.lags[report.name] = Lag(report.time, self.clock, n_rows)
        elif self.is_news(report):
            self.lags.pop(report.name, None)

    def watch_for_agreement(self, rows):
        times = [report.time for report in self.near_and_new(rows)] if self.is_careful else []
        before, self.latest_near = self.latest_near, max([self.latest_near, *times])
        lagged = [time < before and self.latest_near - time >= self.window / 2 for time in times]
        self.lagged += lagged
        if any(lagged):
            self.in_order_for = 0
        elif self.latest_near > before:
            share = min(0.5, len(rows) / max(8, self.recent_fleet))
            self.in_order_for += min(share * self.window, self.latest_near - before)
        was_careful = self.is_careful
        if was_careful and self.in_order_for >= 2 * self.window:
            self.careful_since = -math.inf
            self.moves["in order"] += 1
        if not was_careful or any(before - time >= self.window for time in times):
            self.in_order_since = self.clock
            self.agreeing_since, self.lagged = self.clock, []
        elif self.clock - self.agreeing_since >= 64 * self.window:
            if 3 * sum(self.lagged) < len(self.lagged):
                self.careful_since = -math.inf
            self.agreeing_since, self.lagged = self.clock, []

    def choose(self, rows, now):
        if now > -math.inf:
            back = self.elect(self.ballots(rows), False, True) if self.clock - now >= self.window / 2 else None
            if back and abs(back[0] - now) < self.window:
                return now, *back[1:]
            leaps = now - self.clock > self.window or self.clock == -math.inf
            return max(now, self.clock), "leaps" if leaps else "runs", False, len(rows)
        may_fall = not self.is_time_given
        elected = self.count_ballots(rows, may_fall)
        if self.clock == -math.inf:
            return (elected[0], "leaps", False) if elected else (self.clock, "runs", False)
        if elected:
            return elected
        target = self.follow(rows)
        if self.has_ids:
            self.watch(rows, target)
        if not self.is_careful:
            return target, "runs", False
        if self.is_count_due(16):
            self.counted_at, median = self.n_rows, self.median(rows)
            self.moves["careful"] += 1
            self.ceiling = max(median, self.median_of_batch(rows)) + self.window / 4
            if may_fall and self.clock - self.median(rows, self.clock) >= self.window / 2:
                return median, "falls", False
        return max(self.clock, min(target, self.ceiling)), "runs", False

    def is_unopposed(self, held):
        is_suspect = held.report.name in self.suspects
        return held.votes and held.report.row >= self.unopposed_from[is_suspect]

    def reconsider(self, may_fall):
        if elected := self.count_ballots([], may_fall=False):
            return elected
        sides = [AHEAD, BEHIND] if may_fall and not self.is_time_given else [AHEAD]
        for are_suspects, side in itertools.product((False, True), sides):
            if are_suspects and self.n_rows - self.unopposed_from[True] < 16 * self.fleet_size:
                continue
            least = 3 if self.has_ids else 8
            unopposed = [
                held
                for name, held in self.held.items()
                if self.is_unopposed(held) and (name in self.suspects) == are_suspects
            ]
            heard = [held for held in unopposed if held.side == side]
            if side == BEHIND and 2 * len(heard) <= len(unopposed):
                continue
            if len(heard) >= 2 and any(
                len(h.series) >= least and h.series[-1] - h.series[0] >= self.window for h in heard
            ):
                self.moves["lasting"] += 1
                ballots = [(held.report.time, side, False) for held in heard]
                time, how, *_ = self.elect(ballots, True, True, may_be_careful=False)
                return time, how, are_suspects, len(heard)
        return None

    # Held reports

    def hold(self, report, kind, votes):
        name, new = report.name, Held(report, kind, votes, self.clock, self.clock, [report.time])
        new.call = self.call_rows.start
        side, old = AHEAD if kind == "early" else BEHIND, self.held.get(name)
        before = old if self.has_ids else next((h for h in self.held.values() if h.report.row == report.row - 1), None)
        is_alone = before and self.is_unopposed(before) and before.report.row >= self.series_from
        if is_alone and before.side == side and report.time >= before.report.time:
            new.series = sorted({*before.series, report.time})
        goes_on = old and old.kind == kind == "early" and 0 <= report.time - old.report.time < self.window
        if goes_on and self.is_contradicted(old):
            new.is_contradicted, new.n_taken = True, old.n_taken
        if old:
            new.n_rows += self.supersede(old, report, kind)
        if not (old or name in self.suspects or name in self.outvoted):
            self.offsets[name] = self.supports[name] = 0
        else:
            self.offsets[name] = self.known_offset(name)
        self.last_votes[name] = new
        may_be_right = old and self.may_be_contradicted(old)
        is_far = old and (report.time - self.clock >= 2 * self.window or report.time - old.report.time >= self.window)
        if old and old.side == side and not (may_be_right and (is_far or self.may_deliver_first(old))):
            new.since = old.since
        patience = self.window * (4 if may_be_right else 1)
        stays_wrong = votes and self.clock - max(new.since, self.steady_since) >= patience
        if stays_wrong and self.may_blame(new):
            self.suspects.add(name)
        if votes:
            self.supports[name] = max(self.supports[name], self.support)
            if self.n_against[side] > self.supports[name]:
                self.suspects.discard(name)
            if name not in self.suspects:
                self.unopposed_from[True] = self.n_rows
                self.back_time = report.time if side == AHEAD else self.back_time
        self.held[name] = new

    def supersede(self, old, report, kind):
        """Returns the number of rows that now count with the new report."""
        name = report.name
        may_be_right = self.is_contested or self.may_deliver_first(old)
        if may_be_right and old.kind == kind == "early" and old.report.time - old.seen < 2 * self.window:
            quarters = [math.floor(each.time / (self.window / 4)) for each in (old.report, report)]
            if quarters[0] < quarters[1]:
                self.moves["played late"] += 1
                self.held[name, old.report.row] = replace(old, kind="replaced", votes=False)
                return 0
        if old.kind == "early":
            counts_with_new = kind == "early" and report.time >= old.report.time and self.may_be_reached(name, old)
        else:
            counts_with_new = old.kind == kind and old.votes and self.clock - old.since < self.window
        if not counts_with_new:
            self.skipped["early"] += old.n_rows * (old.kind == "early")
            self.keep(name, old)
            return 0
        if old.kind == "early" and report.time - old.report.time >= self.window and len(old.series) < 3:
            self.held[name, old.report.row] = replace(old, kind="replaced", votes=False)
            return 0
        self.keep(name, replace(old, n_rows=0))
        return old.n_rows

    def is_explained(self, name, held, until):
        """Whether the clock's known error fits a report that came between `held.seen` and `until`."""
        return held.seen - self.window < held.report.time - self.offsets[name] < until + self.window

    def may_be_reached(self, name, held):
        is_near = held.report.time - held.seen < 2 * self.window
        is_believed = name not in self.suspects or (is_near and not self.is_explained(name, held, held.report.time))
        return held.kind in ("waiting", "early", "replaced") and is_believed

    def waits_for_its_time(self, name, held):
        return self.may_be_reached(name, held) and held.report.time - held.seen < 2 * self.window

    def clear(self, name):
        self.suspects.discard(name)
        self.outvoted.discard(name)
        return self.held.pop(name, None)

    def drop(self, name):
        held = self.held.pop(name)
        if held.kind in ("waiting", "early", "replaced"):
            self.skipped["early"] += held.n_rows
        self.keep(name, held)
        self.outvote(name, held)

    def outvote(self, name, held):
        is_wrong = self.may_blame(held) and not self.may_be_contradicted(held)
        if held.votes and self.has_ids and (is_wrong or self.is_refuted(held)):
            if held.since < held.seen or name in self.outvoted:
                self.suspects.add(name)
            self.outvoted.add(name)
        held.votes = False

    def hold_again(self, report, kind, votes=False):
        self.hold(replace(report, row=self.n_rows), kind, votes)
        self.held[report.name].was_live = kind == "early"
        self.n_rows += 1

    def admit(self, names):
        for name in sorted(set(names), key=lambda name: self.held[name].report.row):
            held = self.clear(name)
            if held.kind in ("late", "stale"):
                self.skipped[held.kind] -= held.n_rows
            if held.report.name not in self.objects or held.report.time > self.objects[held.report.name].time:
                self.store(held.report)

    def sort_held(self, how, with_suspects, first_kept, was_young):
        """After a jump. Returns those to admit."""
        admitted = []
        for name, held in list(self.held.items()):
            lead = held.report.time - self.clock
            is_believed = name not in self.suspects or (held.kind != "early" if how == "falls" else with_suspects)
            if -self.window < lead < self.window and is_believed:
                admitted.append(name)
                first_kept = max(first_kept, min(held.report.row, self.call_rows.start))
        for name in [name for name in self.held if name not in admitted]:
            held = self.held[name]
            lead = held.report.time - self.clock
            is_kept = was_young and self.has_ids and held.kind in ("late", "left behind") and name not in self.suspects
            is_kept &= self.call_rows.start <= 64
            is_kept |= held.kind == "left behind" and held.report.row >= self.call_rows.stop
            if how != "falls" and not is_kept and (lead < self.window or held.report.row < first_kept):
                if how == "leaps" or lead < 0 or name in self.suspects:
                    self.drop(name)
                    if held.report.row >= self.unopposed_from[False]:
                        held.seen = self.clock
                    continue
                self.outvote(name, held)
            if lead > 0 and held.kind not in ("early", "replaced"):
                self.skipped[held.kind] -= held.n_rows * (held.kind in ("late", "stale"))
                held.kind, held.votes, held.series = "early", True, [held.report.time]
            held.seen, held.since, held.is_contradicted = self.clock, self.clock, False
            held.series = [held.report.time] if self.has_ids else held.series
        return admitted

    def earliest_in_time(self, rows):
        rows = [row for row in rows if self.side_of(row, self.clock) == IN_TIME and not self.is_catching_up(row)]
        return min((row.time for row in rows), default=math.inf)

    def contradict(self, earliest):
        for held in self.held.values():
            if self.may_be_contradicted(held):
                held.is_contradicted = held.report.time - earliest >= self.window

    def may_be_contradicted(self, held):
        is_near = self.window <= held.report.time - held.seen < 2 * self.window
        return held.kind in ("early", "replaced") and is_near and not held.is_contradicted

    def may_deliver_first(self, held):
        return not held.is_contradicted and (not held.stands_out or self.may_trail)

    def is_refuted(self, held):
        return self.is_contradicted(held) and held.n_taken > self.n_to_refute

    def is_contradicted(self, held):
        is_near = held.report.time - held.seen < 2 * self.window
        return held.is_contradicted or (not is_near and held.report.row < self.taken_until)

    @property
    def from_gap(self):
        ahead = {name: held for name, held in self.held.items() if held.kind in ("early", "replaced")}
        return {name: held for name, held in ahead.items() if held.report.row >= self.unopposed_from[False]}

    def count_from_gap(self, rows):
        is_all_ahead = all(report.time - self.clock >= self.window for report in rows)
        return sum(map(self.is_unopposed, self.trusted_ahead)) + len(rows) * is_all_ahead

    def is_correction(self, rows, time, how, n_votes):
        reports = [*rows, *(held.report for held in self.trusted_ahead)]
        n_beyond = sum(report.time - time >= self.window for report in reports)
        return how == "rises" and 2 * max(self.count_from_gap(rows), n_beyond) < n_votes

    def drop_refuted_votes(self, rows, time, how, with_suspects, n_votes=0):
        """Before a gap is crossed. Returns whether there were any."""
        if how not in ("rises", "leaps") or self.clock == -math.inf:
            return False
        if self.is_correction(rows, time, how, n_votes) and self.count_from_gap(rows) < 2:
            return False
        self.note_doubt(time, how, n_votes)
        ahead = [name for name, held in self.held.items() if held.kind in ("early", "replaced")]
        ahead = [name for name in ahead if with_suspects or name not in self.suspects or name not in self.from_gap]
        from_gap = [held for name, held in self.from_gap.items() if name not in self.suspects]
        first_back = min((held.report.time for held in from_gap if not held.is_contradicted), default=math.inf)
        for held in from_gap:
            if self.is_refuted(held) and first_back - held.report.time < self.window:
                held.is_contradicted = False
        names = [name for name in ahead if self.is_refuted(self.held[name])]
        for name in names:
            self.drop(name)
            self.moves["voided"] += 1
        return bool(names)

    def release_due(self):
        """Returns those to admit."""
        admitted = []
        for name, held in list(self.held.items()):
            is_waiting = self.waits_for_its_time(name, held) and self.clock < held.report.time
            if is_waiting and held.votes and self.clock >= held.seen + self.window:
                self.moves["vote ended"] += 1
                held.votes = False
            may_be_reached = self.may_be_reached(name, held)
            if self.clock >= (held.report.time if self.waits_for_its_time(name, held) else held.seen + self.window):
                self.moves["refuted"] += may_be_reached and self.is_refuted(held)
                if may_be_reached and not self.is_refuted(held) and 0 <= self.clock - held.report.time < self.window:
                    admitted.append(name)
                else:
                    self.drop(name)
        return admitted

    def withdraw_ahead(self, has_fallen, votes):
        if self.leader and (has_fallen or self.leader.time - self.clock >= self.window):
            self.leader = None
        for report in [*self.live, *(report for report in self.objects.values() if not report.active)]:
            if report.time - self.clock >= self.window:
                del self.objects[report.name]
                if report.active and report.name not in self.held:
                    self.hold_again(report, "early", votes)

    # Reports that were given up

    def keep(self, name, held):
        if held.kind not in ("waiting", "left behind"):
            self.kept.append(Kept(replace(held), self.support, name in self.suspects, self.offsets.get(name, 0)))

    def pardon(self, time):
        """A suspect that has reported in the gap was corrected, if its known error does not explain the date."""
        from_gap = {name: held for name, held in self.from_gap.items() if held.report.time - time < self.window}
        trusted = [held.report for name, held in from_gap.items() if name not in self.suspects]
        clocks = [(self.held[key].call, clock) for key, clock in self.gap_clock(time)]
        for name in self.suspects & set(from_gap):
            held = self.held[name]
            sent = held.report.time - self.offsets[name]
            lands = time - held.report.time < self.window and sent - held.seen >= self.window
            came_later = any(other.row < held.report.row and other.time - sent >= self.window for other in trusted)
            came_sooner = any(call > held.call and sent - clock >= self.window for call, clock in clocks)
            came_sooner &= self.offsets[name] < 0
            if lands or came_later or came_sooner or not self.is_explained(name, held, time):
                self.suspects.discard(name)
                held.is_contradicted = False
                self.moves["pardoned"] += 1

    def came_in_gap(self, held):
        are_few = sum(report.time > held.seen for report in self.objects.values()) <= 2 and not self.is_time_given
        has_clock_stood = held.n_rows == 0 and self.clock - held.seen < self.window and are_few
        is_unopposed = held.report.row >= self.unopposed_from[False]
        return held.report.time > max(held.seen, self.clock) and (is_unopposed or has_clock_stood)

    def has_voted_for(self, kept, shift):
        """Whether its object has been ahead ever since, and now by as much as the clock rises."""
        held = self.held.get(kept.held.report.name)
        if not held or held.side != AHEAD or kept.held.kind != "early" or kept.held.seen < held.since:
            return False
        return abs(held.report.time - held.seen - shift) < self.window

    def is_borne_out(self, kept, move, fleet_size, is_correction):
        time, how, with_suspects, n_votes = move
        report, shift = kept.held.report, time - self.clock
        lead = report.time - kept.held.seen
        if report.time - time >= self.window:
            may_be_short = how == "rises" and self.is_in_doubt and report.time - time < 16 * self.window
            waits = may_be_short and report.name not in self.suspects and self.came_in_gap(kept.held)
            self.moves["rose too little"] += waits
            return waits
        if min(time, self.clock) - report.time >= self.window and abs(shift) < 2 * self.window:
            return False
        has_run = report.row >= self.jumped_at
        support = max(kept.support, self.support) if has_run else kept.support
        were_few = support <= max(8, 4 * n_votes)
        if is_correction and were_few and self.has_voted_for(kept, shift):
            return True
        if self.came_in_gap(kept.held):
            if report.name not in self.suspects or kept.offset <= 0:
                return report.name not in self.suspects
            lead = kept.offset
        if were_few and abs(lead - shift) < self.window and (shift < 0 or with_suspects):
            return True
        if has_run and 0 < shift <= lead - self.window:
            return False
        if 2 * support > fleet_size:
            may_be_wrong = support <= 8 or (were_few and abs(lead) > 1024 * self.window)
            return may_be_wrong and abs(time - report.time) + self.window < abs(lead) / 8
        if kept.was_suspect and not were_few:
            return False
        if time - report.time < max(self.window, abs(lead)):
            return True
        return has_run and abs(lead - shift) < self.window

    def recall(self, rows, time, how, with_suspects, n_votes, is_correction):
        """Hold again the reports that a jump to `time` bears out. Returns the earliest of their times."""
        n_voters = sum(side != FORMER for _, side, _ in self.ballots(rows))
        fleet_size, support, first = max(self.fleet_size, n_voters, n_votes), self.support, math.inf
        move = time, how, with_suspects, n_votes
        self.kept = [kept for kept in self.kept if self.n_rows - kept.held.report.row <= 16_384]
        recalled = [kept for kept in self.kept if self.is_borne_out(kept, move, fleet_size, is_correction)]
        self.kept = [kept for kept in self.kept if kept not in recalled]
        for kept in self.kept:
            if time < self.clock and self.came_in_gap(kept.held):
                kept.held.seen, kept.support = time, 0
        for name, held in list(self.held.items()):
            is_passed = time - held.report.time >= self.window and held.kind in ("early", "replaced", "late", "stale")
            would_go = is_passed or (held.kind == "early" and name in self.suspects)
            kept = Kept(held, support, name in self.suspects, self.offsets.get(name, 0))
            if would_go and not self.is_played(name, held) and self.is_borne_out(kept, move, fleet_size, is_correction):
                self.skipped["early"] += self.clear(name).n_rows * (held.kind in ("early", "replaced"))
                recalled.append(kept)
        for held in (kept.held for kept in recalled):
            report = held.report
            self.skipped["early" if held.kind == "replaced" else held.kind] -= held.n_rows
            self.moves["recalled"] += 1
            if not held.was_live:
                again = replace(held, kind="replaced", votes=False, seen=report.time, is_contradicted=False)
                self.held[report.name, report.row] = replace(again, n_taken=0)
                first = min(first, report.time)
        self.jumped_at = self.call_rows.start
        return first

    def gap_clock(self, time):
        """The keys of the trusted reports from the gap, by call and date, each with what a running clock had shown."""
        keys = [key for key, held in self.from_gap.items() if held.report.time - time < self.window]
        keys = [key for key in keys if key not in self.suspects]
        keys.sort(key=lambda key: (self.held[key].call, self.held[key].report.time, self.held[key].report.row))
        times, counted_at, places = [], {}, []
        for report in (self.held[key].report for key in keys):
            if abs(report.time - counted_at.get(report.name, -math.inf)) >= self.window / 2:
                counted_at[report.name] = report.time
                times.append(report.time)
            places.append(len(times) - 1)
        clocks = rising_medians(times)
        return [(key, clocks[place]) for key, place in zip(keys, places, strict=True)]

    def skip_out_of_turn(self, time, rows):
        reports = [*rows, *(held.report for held in self.from_gap.values())]
        caught_up = {report.name for report in reports if time - report.time < self.window}
        for key, clock in reversed(self.gap_clock(time)):
            held = self.held[key]
            if clock - held.report.time < self.window:
                caught_up.add(held.report.name)
            if held.report.name not in caught_up:
                self.moves["out of turn"] += 1
                held.kind, held.seen, held.since = "late", min(clock, time), min(clock, time)
                self.skipped["late"] += held.n_rows
                self.drop(key)

    def go_back(self, first, time, votes):
        self.moves["went back"] += 1
        self.cross_gap(time, [])
        self.clock = time
        self.withdraw_ahead(True, votes)
        self.clock = first

    # Rows

    def store(self, report):
        if report.time > max(self.clock, self.leader.time if self.leader else -math.inf):
            self.leader = report
        if report.time > self.clock and report.active:
            self.replaced.setdefault(report.name, self.objects.get(report.name))
        came_ahead = report.time > self.clock and report.name not in self.objects
        self.objects.pop(report.name, None)  # so that the dict is in the order of the last rows
        self.objects[report.name] = replace(report, arrival=self.was_live.get(report.name), came_ahead=came_ahead)
        self.reported.add(report.name)

    def take_early(self, report, n_others, earliest):
        held = self.held.get(report.name)
        if held and held.kind == "early" and report.time < held.report.time:
            is_close = held.report.time - report.time < self.window and not self.is_contradicted(held)
            if is_close or held.report.row >= self.call_rows.start:
                self.skipped["stale"] += 1
                return
        self.hold(report, "early", True)
        self.held[report.name].stands_out = report.time - earliest >= self.window
        if not self.held[report.name].is_contradicted:
            self.held[report.name].n_taken = -n_others

    def take_late(self, report, lag_from):
        held, kind = self.held.get(report.name), "stale" if self.is_stale(report) else "late"
        votes = self.side_of(report, lag_from) == BEHIND
        self.skipped[kind] += 1
        if self.is_repeat(report):
            self.moves["repeated"] += 1
            return
        if kind == "stale" and (not votes or report.name in self.reported):
            return
        has_newer = held and held.report.row >= self.call_rows.start and held.report.time > report.time
        if has_newer or (held and held.kind in ("waiting", "early")):
            self.keep(report.name, Held(report, kind, False, self.clock, self.clock, [], call=self.call_rows.start))
        else:
            self.hold(report, kind, votes)

    def take_in_time(self, report):
        name, held = report.name, self.held.get(report.name)
        if held and held.kind == "early" and self.is_refuted(held):
            self.drop(name)
            self.clear(name)
        elif held and held.kind == "early" and held.report.time > report.time:
            is_near = held.report.time - max(self.clock, report.time) < self.window and name not in self.suspects
            if not is_near and held.report.row not in self.call_rows:
                self.drop(name)
                self.clear(name)
        elif (
            held
            and held.kind == "late"
            and (self.clock - report.time >= self.window / 2 or self.is_catching_up(report))
        ):
            held.votes = False
            self.suspects.discard(name)
            self.outvoted.discard(name)
        elif not (held and held.kind == "waiting" and max(report.time, held.report.time) > self.clock):
            self.clear(name)
        self.store(report)

    # Steps

    def begin_step(self):
        self.was_live = {report.name: report.arrival for report in self.live}
        self.replaced, self.reported = {}, set()

    def find_ends(self):
        """The objects that must leave so that no cluster spans over a window: the old ones, and the new ones."""
        too_old, too_new = set(), set()
        for cluster in self.find_clusters(self.live):
            newer = [report for report in cluster if any(report.time - other.time > self.window for other in cluster)]
            if 2 * len(newer) > len(cluster) and self.is_time_given:
                reached = sorted(report.time for report in cluster)[(len(cluster) - 1) // 2]
                too_old |= {old.name for old in cluster if reached - old.time > self.window}
            oldest = min((report.time for report in cluster if report.name not in too_old), default=math.inf)
            too_new |= {report.name for report in newer if report.time - oldest > self.window}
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
                if held and held.kind in ("waiting", "early") and report.time < held.report.time:
                    held.n_rows += 1
                else:
                    if held and held.kind == "waiting" and held.seen != self.clock:
                        self.held[name, held.report.row] = replace(held, kind="replaced")
                    self.hold_again(report, "waiting")
                if earlier and earlier.time < report.time and self.clock - earlier.time < self.window:
                    self.objects[name] = replace(earlier, arrival=report.arrival, came_ahead=False)
        self.n_steps += 1
        self.begin_step()

    def cross_gap(self, time, rows):
        if self.clock > -math.inf and time - self.clock > self.window:
            self.clock, known = (
                time,
                [row for row in rows if row.name in self.objects and time - row.time < self.window],
            )
            self.settle(spared={row.name for row in known if row.time - self.objects[row.name].time < self.window})

    def is_played(self, key, held):
        is_far = held.report.time - held.seen >= 2 * self.window
        is_refuted = (is_far and self.is_contradicted(held)) or self.is_refuted(held)
        return held.kind in ("waiting", "early", "replaced") and key not in self.suspects and not is_refuted

    def play_passed(self, time):
        passed = [
            (held.report.time, held.report.row, key)
            for key, held in self.held.items()
            if time - held.report.time >= self.window and self.is_played(key, held)
        ]
        passed.sort()
        while passed:
            together = [each for each in passed if each[0] - passed[0][0] < self.window]
            passed = passed[len(together) :]
            self.cross_gap(together[-1][0], [])
            self.clock = max(self.clock, together[-1][0])
            self.admit(key for _, _, key in together)
            self.settle()

    def take(self, rows, time, how, with_suspects, n_votes=0):
        old_clock, was_young = self.clock, how == "rises" and self.clock - self.steady_since < self.window
        self.note_doubt(time, how, n_votes)
        if how != "runs":
            if abs(time - old_clock) >= 16 * self.window:
                self.careful_since, self.recent_fleet_at = -math.inf, -2 * self.recent_fleet - 1
            elif self.is_careful or (how == "falls" and self.has_ids):
                self.careful_since = time
            if how == "falls" and old_clock - time >= 16 * self.window:
                self.recent_fleet = 0
            if how == "falls":
                self.latest_near, self.agreeing_since, self.lagged = -math.inf, time, []
                lags, self.in_order_since, self.in_order_for = self.lagging.items(), time, 0
                self.lags = {name: replace(lag, seen=time) for name, lag in lags if lag.time - time < self.window}
            self.counted_at = 0
        self.moves[how] += 1
        if how != "runs" and old_clock > -math.inf:
            is_correction = self.is_correction(rows, time, how, n_votes)
            self.pardon(time)
            first = self.recall(rows, time, how, with_suspects, n_votes, is_correction)
            if how != "falls" and not is_correction and self.has_ids:
                self.skip_out_of_turn(time, rows)
            if was_young and self.has_ids and len(rows) <= max(1, len(self.objects) // 2):
                for report in self.live:
                    if time - report.time >= self.window and report.name not in self.held:
                        self.hold_again(report, "left behind")
            if min(time, self.clock) - first >= self.window:
                self.go_back(first, time, votes=bool(rows))
            self.play_passed(time)
        elif how == "runs" and time - old_clock > self.window:
            self.play_passed(time)
        self.cross_gap(time, rows)
        self.clock = time
        if how == "falls":
            self.steady_since = min(self.steady_since, time)
            self.withdraw_ahead(True, votes=bool(rows))
        elif how != "runs":
            self.steady_since = time
            if old_clock == -math.inf:
                self.withdraw_ahead(False, votes=True)
        early = [report for report in rows if time > -math.inf and report.time - time >= self.window]
        others = [report for report in rows if time == -math.inf or report.time - time < self.window]
        if how != "runs":
            keeps_none = how == "leaps" or any(time - report.time < self.window for report in others)
            self.admit(self.sort_held(how, with_suspects, self.call_rows.start if keeps_none else 0, was_young))
        else:
            self.contradict(self.earliest_in_time(others))
        earliest = -math.inf if self.is_time_given else self.earliest_in_time(others)
        for report in early:
            self.take_early(report, len(others), earliest)
        if early and len(others) > max(8, len(early)):
            self.back_time = -math.inf
        if how == "runs":
            self.admit(self.release_due())
        news, may_be_in_gap = [], self.may_be_in_gap
        for report in others:
            self.note_lag(report, min(old_clock, time))
            is_repeat, is_late = self.is_repeat(report), time - report.time >= self.window or self.is_still_slow(report)
            if is_late:
                self.moves["still slow"] += time - report.time < self.window
                self.take_late(report, min(old_clock, time))
            self.note_old_time(report, is_repeat, is_late, may_be_in_gap)
            if is_late:
                continue
            if self.is_stale(report):
                self.skipped["stale"] += 1
            else:
                is_new = report.name not in self.objects or report.time > self.objects[report.name].time
                self.moves["caught up"] += self.is_catching_up(report)
                news += [report] if is_new and not self.is_catching_up(report) else []
                self.take_in_time(report)
        for held in self.held.values():
            held.n_taken += len(news)
        if news:
            self.n_opposing += len(news)
            self.series_from = self.unopposed_from[True] = self.n_rows
            if self.n_opposing >= sum(map(self.is_unopposed, self.trusted_ahead)):
                self.taken_until, self.unopposed_from[False], self.n_opposing = self.call_rows.start, self.n_rows, 0
        self.settle()

    def update(self, rows, now=-math.inf):
        """Rows are (name, position, time, active)."""
        self.call_rows, self.n_steps = range(self.n_rows, self.n_rows + len(rows)), 0
        rows = [Report(*row, number) for row, number in zip(rows, self.call_rows, strict=True)]
        self.n_rows += len(rows)
        old_clock = self.clock
        self.watch_for_agreement(rows)
        move = self.choose(rows, now)
        while self.drop_refuted_votes(rows, *move):
            move = self.choose(rows, now)
        may_fall, has_jumped_again = move[1] == "runs", False
        if now > -math.inf:
            self.last_now = now
        self.take(rows, *move)
        if now > -math.inf and rows:
            self.taken_until, self.n_opposing = self.n_rows, 0
            self.unopposed_from = dict.fromkeys((False, True), self.n_rows)
        while now == -math.inf and (move := self.reconsider(may_fall)):
            if not self.drop_refuted_votes([], *move):
                self.take([], *move)
                may_fall, has_jumped_again = False, True
        for report in rows if has_jumped_again else []:
            if self.clock - report.time >= self.window:
                self.note_old_time(report, self.is_repeat(report), True)
        if old_clock > -math.inf:
            self.windows_passed += min(1, abs(self.clock - old_clock) / self.window)
        late = [name for name, held in self.held.items() if held.kind in ("late", "stale")]
        n_kept = max(16_384, len(self.objects))
        for name in late if len(late) > 2 * n_kept else []:
            if self.n_rows - self.held[name].report.row > n_kept:
                self.drop(name)
        self.fleet_size -= self.n_rows // 1024 - self.call_rows.start // 1024
        n_in_time = self.n_in_time
        self.support = n_in_time if self.jumped_at == self.call_rows.start else max(self.support, n_in_time)
        if n_in_time and self.is_time_given:
            self.support = math.inf
        n_voters = sum(side != FORMER for _, side, _ in self.ballots([]))
        self.fleet_size = max(self.fleet_size, n_voters)
        n_voters -= sum(is_suspect for _, _, is_suspect in self.ballots([]))
        n_rows_to_forget = min(2 * self.recent_fleet, 4 * max(8, n_voters))
        if n_voters >= self.recent_fleet or self.n_rows - self.recent_fleet_at > n_rows_to_forget:
            self.recent_fleet, self.recent_fleet_at = n_voters, self.n_rows
        if max(self.taken_until, self.jumped_at) >= self.call_rows.start:
            self.n_against = Counter(held.side for held in self.held.values())
            is_tie = self.n_against[AHEAD] >= max(2, n_in_time)
            self.is_contested = (is_tie or self.is_close(n_in_time, len(self.trusted_ahead))) and not self.is_time_given

    def remove(self, names):
        self.n_steps = 0
        for name in names:
            for key in [key for key, held in self.held.items() if held.report.name == name != key]:
                self.drop(key)
            if name in self.held:
                self.drop(name)
            self.clear(name)
            self.objects.pop(name, None)
            self.lags.pop(name, None)
            self.old_times.pop(name, None)
            if self.leader and self.leader.name == name:
                self.leader = None
        self.kept = [kept for kept in self.kept if kept.held.report.name not in names]
        self.settle()
