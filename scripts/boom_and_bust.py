"""K-means on annual US stock returns and bill yields, 1927 to 2021: the years split into boom and bust.

    python scripts/boom_and_bust.py F-F_Research_Data_Factors.CSV

The file is "Fama/French 3 Factors" from Kenneth R. French's data library.
"""

import argparse

import pandas as pd

from qdesk.preprocessing import read_table
from qdesk.unsupervised import KMeans, profiles, score_clusters, transitions

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file")
annual = read_table(parser.parse_args().file, table="annual").loc["1927":"2021"]
years = pd.DataFrame({"market": annual["Mkt-RF"] + annual["RF"], "bills": annual["RF"]})  # percent, unscaled

regimes = KMeans(2).fit_predict(years)
print("Bust (0) and boom (1)", profiles(years, regimes).round(3), sep="\n")
print("\nFrom one year to the next", transitions(regimes).round(2), sep="\n")
print("\nOther values of K", score_clusters(years, 5).round({"inertia": 0, "silhouette": 2}), sep="\n")
