"""The names of the rows of a table that are not baselines."""

AGENT = "agent"
FALLBACK = "fallback"
OPTIMAL = "optimal"
HINDSIGHT = "hindsight"
TWIN = "twin"
NOT_BASELINES = (AGENT, FALLBACK, TWIN, OPTIMAL, HINDSIGHT)
