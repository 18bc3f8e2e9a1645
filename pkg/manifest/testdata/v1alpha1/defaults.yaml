# A fixture of the format gkeup/v1alpha1. Never regenerate or edit it: users have such files.
apiVersion: gkeup/v1alpha1
kind: ClusterDefaults
metadata:
  labels: {fleet: main}
spec:
  project: demo-project
  cluster:
    description: from the defaults
    resourceLabels: {team: platform, old: "yes"}
  nodePools:
    - name: general
      config: {machineType: e2-medium, diskSizeGb: 50, tags: [base]}
