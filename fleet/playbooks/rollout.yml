---
- name: Roll an app out in batches, and stop at the first host that fails
  hosts: "{{ rollout_hosts | default('all') }}"
  gather_facts: false
  serial: "{{ rollout_batches | default([1, '30%']) }}"
  max_fail_percentage: 0
  roles:
    - strongroom.fleet.rollout
