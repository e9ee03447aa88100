"""Booking a conference with CP-SAT: the organizer's preferences, under a budget and the venues' rules."""

from ortools.sat.python import cp_model

import cpsolve
from cpsolve.planning import CpSat, best_feasible, undominated_feasible

net = cpsolve.parse_net("""
venue: castle > hotel > campus
days: 3 > 2 > 1
month: june > september > march  if venue = castle
month: march > september > june  if venue = hotel
month: september > june > march  if venue = campus
dinner: banquet > buffet  if days = 3
dinner: banquet > buffet  if days = 2
dinner: buffet > banquet  if days = 1
""")

BUDGET = 30_000
DAILY_RENT = {"castle": 9_000, "hotel": 5_000, "campus": 1_500}
SEATS = {"castle": 140, "hotel": 220, "campus": 300}
MONTHS = {"march": 3, "june": 6, "september": 9}

model = cp_model.CpModel()
venue = {name: model.new_bool_var(name) for name in DAILY_RENT}
days = model.new_int_var(1, 3, "days")
month = model.new_int_var_from_domain(cp_model.Domain.from_values(list(MONTHS.values())), "month")
banquet = model.new_bool_var("banquet")
guest_count = model.new_int_var(120, 300, "guests")
rent = model.new_int_var(0, BUDGET, "rent")
dinner_cost = model.new_int_var(0, BUDGET, "dinner_cost")

model.add_exactly_one(venue.values())
for name, is_selected in venue.items():
    model.add(rent == DAILY_RENT[name] * days).only_enforce_if(is_selected)
    model.add(guest_count <= SEATS[name]).only_enforce_if(is_selected)
model.add(dinner_cost == 110 * guest_count).only_enforce_if(banquet)
model.add(dinner_cost == 40 * guest_count).only_enforce_if(~banquet)
model.add(rent + dinner_cost <= BUDGET)
model.add(month != MONTHS["june"]).only_enforce_if(venue["castle"])  # Booked for weddings.
model.add(month != MONTHS["march"]).only_enforce_if(venue["campus"])  # Closed during term.
model.maximize(guest_count)  # The model's own objective chooses among the solutions that have the outcome.

constraints = CpSat(model, {"venue": venue, "days": days, "month": (month, MONTHS), "dinner": {"banquet": banquet}})

best = best_feasible(net, constraints)
print(f"Best: {best}")
assert best.outcome == {"venue": "castle", "days": "2", "month": "september", "dinner": "buffet"}

print("All undominated feasible bookings:")
for choice in undominated_feasible(net, constraints):
    total_cost = choice.solution.value(rent + dinner_cost)
    print(f"  {choice}: {choice.solution.value(guest_count)} guests, costing {total_cost:,}")
