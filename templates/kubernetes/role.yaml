apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: agent-infra
rules:
  - { apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, delete] }
  - { apiGroups: [""], resources: [pods/exec], verbs: [create, get] }
  - { apiGroups: [""], resources: [pods/log], verbs: [get] }
  - { apiGroups: [""], resources: [persistentvolumeclaims], verbs: [create, list, delete] }
  - { apiGroups: [""], resources: [events], verbs: [watch] }
  - { apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, list] }
