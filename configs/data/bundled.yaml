defaults:
  - nips4bplus
  - _self_

name: bundled
root: ??? # holds nips4bplus and hja-masks
test_fold: null # 0 trains the twin, which also never hears two of the masks
