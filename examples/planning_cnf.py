"""Installing packages with PySAT: an administrator's preferences, under dependencies and conflicts."""

from pysat.formula import CNF, IDPool

import cpsolve
from cpsolve.planning import Cnf, best_feasible, undominated_feasible

net = cpsolve.parse_net("""
framework: v5 > v4 > v3
database: postgres > mysql > sqlite
cache: redis > memcached > none  if database = postgres
cache: memcached > redis > none  if database = mysql
cache: none > redis > memcached  if database = sqlite
reports: yes > no
""")

# A package requires at least one package of each of its groups.
DEPENDENCIES = {
    "framework-5": [["python-3.12"]],
    "framework-4": [["python-3.12", "python-3.9"]],
    "framework-3": [["python-3.9"]],
    "postgres": [["pg-driver-3", "pg-driver-2"]],
    "pg-driver-3": [["python-3.12"], ["openssl-3"]],
    "pg-driver-2": [["python-3.9"]],
    "redis": [["openssl-3"]],
    "reports": [["pdf-engine"]],
    "pdf-engine": [["openssl-1.1"]],
}
CONFLICTS = [("python-3.9", "python-3.12"), ("openssl-1.1", "openssl-3")]

pool = IDPool()
formula = CNF()
for package, groups in DEPENDENCIES.items():
    formula.extend([-pool.id(package), *map(pool.id, group)] for group in groups)
formula.extend([-pool.id(first), -pool.id(second)] for first, second in CONFLICTS)

constraints = Cnf(
    formula,
    {
        "framework": {f"v{version}": pool.id(f"framework-{version}") for version in (3, 4, 5)},
        "database": {name: pool.id(name) for name in ("postgres", "mysql", "sqlite")},
        "cache": {name: pool.id(name) for name in ("redis", "memcached")},  # "none" means neither.
        "reports": {"yes": pool.id("reports")},
    },
)

best = best_feasible(net, constraints)
print(f"Best: {best}")
print("  install " + ", ".join(pool.obj(literal) for literal in best.solution if literal > 0))
assert best.outcome == {"framework": "v5", "database": "postgres", "cache": "redis", "reports": "no"}

print("All undominated feasible installations:")
for choice in undominated_feasible(net, constraints):
    print(f"  {choice}")
