# An Autopilot cluster. GKE provides and sizes the nodes, so there are no node pools.
apiVersion: gkeup/v1alpha1
kind: Cluster
metadata:
  name: demo-autopilot
spec:
  project: demo-project
  # Autopilot clusters are regional.
  location: us-central1

  cluster:
    # This is fixed when the cluster is created.
    autopilot:
      enabled: true
    releaseChannel:
      channel: REGULAR
