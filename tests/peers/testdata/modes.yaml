# Clusters for which the provider wants other arguments than usual. Their names collide as addresses.
apiVersion: gkeup/v1alpha1
kind: Cluster
metadata: {name: prod}
spec:
  project: demo-project
  location: us-central1
  cluster:
    autopilot: {enabled: true, workloadPolicyConfig: {allowNetAdmin: true}}
    networkConfig: {defaultEnablePrivateNodes: true}
    autoscaling: {autoprovisioningNodePoolDefaults: {oauthScopes: [cloud-platform]}}
    addonsConfig: {gkeBackupAgentConfig: {enabled: true}}
    maintenancePolicy: {window: {dailyMaintenanceWindow: {startTime: "03:00"}}}
---
apiVersion: gkeup/v1alpha1
kind: Cluster
metadata: {name: prod}
spec:
  project: demo-project
  location: europe-west1-b
  kubernetesVersion: "1.34"
  cluster:
    autopilot: {enabled: false}
    ipAllocationPolicy: {useRoutes: true}
    clusterIpv4Cidr: 10.96.0.0/14
    releaseChannel: {channel: UNSPECIFIED}
    networkPolicy: {enabled: true, provider: CALICO}
    addonsConfig: {networkPolicyConfig: {disabled: false}, gcePersistentDiskCsiDriverConfig: {enabled: false}}
    loggingService: none
    monitoringService: none
  nodePools:
    - name: general
      version: "1.34"
      management: {autoUpgrade: false, autoRepair: true}
      autoscaling: {enabled: false}
      upgradeSettings:
        strategy: BLUE_GREEN
        blueGreenSettings: {nodePoolSoakDuration: 600s, standardRolloutPolicy: {batchPercentage: 0.5}}
