"""The classical policies that an agent is compared with."""
