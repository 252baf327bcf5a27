apiVersion: v2
name: likewise
description: Learns a team's sense of product similarity, for a taxonomy, tags and look-alike search.
type: application
version: 0.2.0
appVersion: 0.2.0
# For the sleep action of preStop hooks.
kubeVersion: ">=1.30.0-0"
keywords: [catalog, image-search, metric-learning, taxonomy]
