"""Short files go to a worker together, to fill a GPU's batches and spare a cluster's scheduler."""

from collections.abc import Iterator, Sequence

from birdseg.prediction.inputs import Input, size_of

BUNDLE_FILES, BUNDLE_BYTES = 32, 16 << 20


def bundles(inputs: Sequence[Input], workers: int) -> Iterator[list[Input]]:
    bundle: list[Input] = []
    for number, item in enumerate(inputs):
        # They shrink towards the end, so that the workers finish together.
        most = min(BUNDLE_FILES, (len(inputs) - number) // (4 * workers))
        if bundle and (len(bundle) >= most or sum(map(size_of, [*bundle, item])) > BUNDLE_BYTES):
            yield bundle
            bundle = []
        bundle.append(item)
    if bundle:
        yield bundle
