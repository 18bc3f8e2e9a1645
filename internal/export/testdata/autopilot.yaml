apiVersion: gkeup/v1alpha1
kind: Cluster
metadata:
  name: auto
spec:
  project: demo-project
  location: us-central1
  kubernetesVersion: "1.34"
  cluster:
    addonsConfig:
      gkeBackupAgentConfig:
        enabled: true
    autopilot:
      enabled: true
    autoscaling:
      autoprovisioningNodePoolDefaults:
        serviceAccount: nodes@demo-project.iam.gserviceaccount.com
    releaseChannel:
      channel: REGULAR
