"""`fitted-q`: a deep Q-learner that learns about every action from each path.

The market ignores the agent, so Q(market, held, target) = the cost of the trade + W(market, target), where W
is the cost to go after trading. The task's own rules give the cost of the trade, so the learner is
model-based in costs, though never in prices. W is learned. In the order to read them:

    grid        the positions: a few nodes at which W is learned, and a fine grid on which trades are chosen
    positions   what depends on the kind of position, with one file each for an `inventory` and a `hedge`
    basis       W at the nodes, as a weighted sum of a few smooth functions of the position
    network     the small network that gives those weights, the coefficients, from the market's state
    model       all of the above as one saved record, from observations to coefficients
    lessons     what a batch of paths says about holding each node, and the Bellman targets that follow
    sweep       round 0: a backward regression, with no network
    training    each later round: gradient steps on the network
    stance      for a terminal objective, how much variance counts against the mean
    between     a hedge of any size, between the points of the grid
    acting      from coefficients to an action
    learner     the agent, which calls these in turn

Money is in the task's cost units throughout, and rows are the last axis.
"""
