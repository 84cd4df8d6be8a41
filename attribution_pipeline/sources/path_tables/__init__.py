"""Tables of ready-made paths, with the outcomes of the journeys along each."""
