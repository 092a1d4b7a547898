# No pools: EKS launches nodes as pods need them.
apiVersion: boatyard/v1
kind: Cluster
metadata:
  name: demo-eks-auto
spec:
  provider: eks
  credential: aws
  version: "1.33"
  config:
    region: eu-west-1
    autoMode:
      enabled: true
      nodePools: [general-purpose, system]
    addons:  # Auto Mode's nodes have these built in
      vpc-cni: {enabled: false}
      kube-proxy: {enabled: false}
      coredns: {enabled: false}
      aws-ebs-csi-driver: {enabled: false}
