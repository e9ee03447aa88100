"""Cluster respondents by preference: learn a net for each, measure the distances between the nets, and plot them.

The survey here is simulated. For a real one, use `read_comparisons(path, respondent=COLUMN)`.
Needs matplotlib, and writes respondents.png.
"""

import numpy as np
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import dendrogram, fcluster, linkage
from scipy.spatial.distance import squareform

from cpsolve import Comparisons, distance_matrix, learn_each, parse_net, random_comparisons

SEGMENT_NETS = [
    """main: meat > fish
    wine: red > white  if main = meat
    wine: white > red  if main = fish
    side: chips > salad
    dessert: cake > fruit
    seat: inside > terrace""",
    """main: fish > meat
    wine: white > red
    side: salad > chips
    dessert: cake > fruit  if side = salad
    dessert: fruit > cake  if side = chips
    seat: terrace > inside""",
    """seat: terrace > inside
    main: meat > fish  if seat = terrace
    main: fish > meat  if seat = inside
    wine: red > white
    side: salad > chips
    dessert: fruit > cake""",
]
RESPONDENT_COUNT = 30
CLUSTER_COUNT = len(SEGMENT_NETS)


def simulate_survey():
    """Give each respondent one of the nets and 60 swap questions, an eighth of which are answered wrongly."""
    comparisons = []
    for index in range(RESPONDENT_COUNT):
        net = parse_net(SEGMENT_NETS[index % len(SEGMENT_NETS)])
        answers = random_comparisons(net, 60, noise=0.125, max_flips=1, seed=index)
        for answer in answers.to_dict()["comparisons"]:
            better = dict(zip(net.attributes, answer["better"]))
            worse = dict(zip(net.attributes, answer["worse"]))
            comparisons.append({"respondent": f"r{index + 1}", "better": better, "worse": worse})
    return Comparisons.from_dict({"comparisons": comparisons})


def embed_in_plane(distances):
    """Return points of shape (net_count, 2) with about these distances, by classical multidimensional scaling."""
    centering = np.eye(len(distances)) - 1 / len(distances)
    eigenvalues, eigenvectors = np.linalg.eigh(-centering @ distances**2 @ centering / 2)
    largest_two = [-1, -2]
    return eigenvectors[:, largest_two] * np.sqrt(eigenvalues[largest_two])


results = learn_each(simulate_survey(), "tree")
names = np.array(list(results))
nets = [result.net for result in results.values()]
distances = distance_matrix(nets)
merges = linkage(squareform(distances), "average")
clusters = fcluster(merges, CLUSTER_COUNT, "maxclust")
points = embed_in_plane(distances)

figure = Figure(figsize=(11, 4.5), layout="constrained")
dendrogram_axes, map_axes = figure.subplots(1, 2, width_ratios=(3, 2))
# Below this height, each cluster has its own color, from C1 onward.
cut_height = merges[1 - CLUSTER_COUNT, 2]
dendrogram(
    merges, labels=names, leaf_rotation=90, color_threshold=cut_height, above_threshold_color="grey", ax=dendrogram_axes
)
dendrogram_axes.set(title="Respondents, joined by average distance", ylabel="Kendall tau distance", ylim=(-0.02, None))
for cluster in np.unique(clusters):
    members = np.flatnonzero(clusters == cluster)
    medoid = members[distances[np.ix_(members, members)].sum(axis=1).argmin()]
    print(f"Cluster {cluster}: {', '.join(names[members])}")
    print(f"Its most typical net, {names[medoid]}'s:\n{nets[medoid]}\n")
    map_axes.scatter(*points[members].T, color=f"C{cluster}", alpha=0.6, label=f"{len(members)} like {names[medoid]}")
map_axes.set(title="The same distances as a map", aspect="equal", adjustable="datalim")
figure.legend(loc="outside right upper")
figure.savefig("respondents.png", dpi=120)
