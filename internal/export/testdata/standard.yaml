apiVersion: gkeup/v1alpha1
kind: Cluster
metadata:
  name: prod
spec:
  project: demo-project
  location: us-central1
  kubernetesVersion: "1.30"
  cluster:
    network: shared
    subnetwork: nodes
    addonsConfig:
      gcePersistentDiskCsiDriverConfig:
        enabled: false
      networkPolicyConfig:
        disabled: false
    controlPlaneEndpointsConfig:
      ipEndpointsConfig:
        authorizedNetworksConfig:
          enabled: true
          cidrBlocks:
            - cidrBlock: 192.0.2.0/24
              displayName: head office
          gcpPublicCidrsAccessEnabled: false
        enablePublicEndpoint: false
    defaultMaxPodsConstraint:
      maxPodsPerNode: "64"
    description: "no: \"really\"\n\t# ${x}"
    ipAllocationPolicy:
      clusterIpv4CidrBlock: 10.4.0.0/14
      servicesSecondaryRangeName: services
      useIpAliases: true
    locations: [us-central1-a, us-central1-c]
    loggingConfig:
      componentConfig:
        enableComponents: []
    maintenancePolicy:
      window:
        dailyMaintenanceWindow:
          startTime: "03:00"
    monitoringConfig:
      componentConfig:
        enableComponents: [SYSTEM_COMPONENTS, POD]
    networkConfig:
      defaultEnablePrivateNodes: true
    privateClusterConfig:
      masterIpv4CidrBlock: 172.16.0.0/28
    releaseChannel:
      channel: UNSPECIFIED
    resourceLabels:
      empty: ""
      "on": "no"
      zip: "010"
    shieldedNodes:
      enabled: false
  nodePools:
    - name: general
      nodeCount: 0
      config:
        machineType: e2-medium
        diskType: pd-balanced
        diskSizeGb: 100
    - name: gpu
      version: "1.29"
      initialNodeCount: 2
      autoscaling:
        enabled: true
        maxNodeCount: 4
      config:
        machineType: g2-standard-4
        diskType: pd-ssd
        diskSizeGb: 200
        accelerators:
          - acceleratorCount: "1"
            acceleratorType: nvidia-l4
        kubeletConfig:
          cpuCfsQuota: false
        labels:
          example.com/tier: "1.30"
        oauthScopes:
          - https://www.googleapis.com/auth/cloud-platform
        shieldedInstanceConfig:
          enableIntegrityMonitoring: false
          enableSecureBoot: true
        tags: [web, "y"]
        taints:
          - key: team
            value: ml
            effect: NO_SCHEDULE
      locations: [us-central1-a]
      management:
        autoRepair: true
        autoUpgrade: false
      maxPodsConstraint:
        maxPodsPerNode: "110"
      networkConfig:
        createPodRange: true
        enablePrivateNodes: false
        podIpv4CidrBlock: 10.12.0.0/16
      upgradeSettings:
        maxSurge: 1
        maxUnavailable: 1
  networks:
    - name: shared
      lifecycle: ExistsAndValidates
      project: host-project
      autoCreateSubnetworks: false
  subnetworks:
    - name: nodes
      lifecycle: ExistsAndValidates
      project: host-project
      network: shared
      ipCidrRange: 10.0.0.0/20
      privateIpGoogleAccess: true
      secondaryIpRanges:
        - rangeName: services
          ipCidrRange: 10.8.0.0/20
