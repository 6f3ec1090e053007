"""Okabe and Ito's colours, which colour-blind readers can tell apart."""

SPECIES_COLOURS = "#E69F00", "#009E73", "#CC79A7", "#0072B2", "#D55E00", "#56B4E9"
