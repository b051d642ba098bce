"""Branch and bound over who gets which sub-channels, once every seat's count is fixed.

A branch settles one seat's whole set. That shows at once by how much the set misses the rate that
the bound has in mind for it, which is what decides between users with like gains.
"""

import math

from bilevel.compiled import fused_kernel, inner_kernel
from bilevel.slicing.fair.board import Board, fix, hand_over
from bilevel.slicing.fair.bound import intercept, surplus, take_favourites, tighten
from bilevel.slicing.fair.curves import FREE
from bilevel.slicing.fair.menus import Menus, next_set, variety, write_menu
from bilevel.slicing.fair.power import allowed_w, set_need
from bilevel.slicing.fair.prices import note_prices
from bilevel.slicing.fair.task import STRETCH, current_level, has_work, threshold
from bilevel.slicing.follower.task import Record, Records
from bilevel.slicing.follower.transport import find_detours


@inner_kernel
def search_assignments(task: Record, board: Board, menus: Menus, may_branch: bool) -> None:
    """Search the seats' counts, or only their root node."""
    depth, has_child = -1, True
    while has_work(task):
        depth += _examine(task, board, menus, depth + 1) if has_child else -1
        if depth < 0:
            return
        if not (may_branch and has_work(task)):
            break
        for seat in board.plan.seats[: task.seats]:
            if depth < seat.fixed_at < FREE:
                fix(seat, board.plan.links, board.is_free, FREE)
        has_child = _next_child(task, board, menus.heads[depth], menus.items[depth], depth)
    task.left_open += 1


@fused_kernel
def _examine(task: Record, board: Board, menus: Menus, depth: int) -> bool:
    """Work on a node. True if it needs branches, which its menu then lists."""
    menu, goal, at_root = menus.heads[depth], task.aim + 1, depth == 0
    while True:
        if goal > task.aim:
            goal, task.level = min(task.aim, STRETCH), current_level(task)
            menu.variety, menu.finds = math.inf, task.finds
        bound, watt_price = tighten(task, board, goal)
        if at_root and not math.isnan(watt_price):
            note_prices(task, board, watt_price)
        at_root = False
        if bound == -math.inf:
            return False
        if bound < math.inf:
            free = _weigh_seats(task, board, menus, depth, goal, bound, watt_price)
            if free == 0:
                return False
        if not has_work(task) or (goal == task.aim and menu.variety > 0.0):
            return True
        goal = goal + 1 if menu.variety > 0.0 else task.aim + 1


@fused_kernel
def _weigh_seats(
    task: Record, board: Board, menus: Menus, depth: int, goal: int, bound: float, watt_price: float
) -> int:
    """Fix the seats that have no choice, and write the shortest menu. Returns the seats left."""
    menu, market = menus.heads[depth], board.market
    room = max(bound - threshold(task, goal, task.level), 1e-300)
    find_detours(task, market, task.seats)
    free, shortest = 0, -1
    for index in range(task.seats):
        seat = board.plan.seats[index]
        if seat.fixed_at == FREE:
            own = variety(task, market, board.is_free, index, room)
            if own < menu.variety:
                menu.variety, shortest = own, index
            if own == 0.0:
                fix(seat, board.plan.links, board.is_free, depth)
            free += own > 0.0
    if shortest >= 0 and menu.variety > 0.0:
        seat = board.plan.seats[shortest]
        menu.seat, menu.count, menu.goal, menu.level = shortest, seat.count, goal, task.level
        menu.bound, menu.watt_price = bound, watt_price
        menu.weight, menu.intercept = seat.weight, intercept(task, goal, seat)
        write_menu(task, market, board.is_free, menus, depth, room)
    return free


@fused_kernel
def _next_child(task: Record, board: Board, menu: Record, items: Records, depth: int) -> bool:
    """Fix the menu's seat to its next set that keeps the bound up. False if none is left."""
    plan, owner = board.plan, board.market.owner
    seat, task.level = plan.seats[menu.seat], current_level(task)
    if menu.finds < task.finds:  # A seat that is fixed already may now be too weak.
        menu.finds = task.finds
        if not take_favourites(task, board):
            return False
    room = menu.bound - threshold(task, menu.goal, menu.level)
    while has_work(task) and next_set(task, menu, items, room):
        for subchannel in range(task.subchannels):
            owner[subchannel] = -1
        lost = items[menu.count].lost + menu.intercept
        for place in range(menu.count):
            item = items[items[place].pick]
            owner[item.subchannel], lost = menu.seat, lost + item.bid
        hand_over(task, plan, board.ranked, owner, menu.seat)
        set_need(task, seat, plan.pieces, task.level)
        if seat.need_w <= allowed_w(task):
            lost -= surplus(task, menu.goal, seat, plan.pieces, menu.weight, menu.watt_price)
            if lost <= room:
                fix(seat, plan.links, board.is_free, depth + 1)
                return True
    return False
