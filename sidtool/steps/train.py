"""From enrollment features to a model archive."""

from collections.abc import Sequence

from sidtool.archive.base import create
from sidtool.archive.features import FeatureArchive
from sidtool.archive.models import store_models
from sidtool.archive.shards import Shard
from sidtool.archive.training import enrollment, fit_speakers, training_config
from sidtool.arguments import public
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.models.base import BackEnd
from sidtool.models.gmm import Gmm


@public
def train(
    features: StrPath,
    output: StrPath,
    back_end: BackEnd | None = None,
    *,
    seed: int = 0,
    subset: StrPath | None = None,
    columns: Sequence[str] | None = None,
    shard: Shard | None = None,
    jobs: int | None = None,
) -> None:
    """Write a model (by default a `Gmm`) for each speaker of `features`, or of its `subset`.

    `columns` names the dimensions to use; scoring then uses the same ones.
    """
    refuse_input_as_output(output, [features])
    back_end = back_end or Gmm()
    with FeatureArchive(features) as archive:
        columns = columns or archive.columns
        everyone = enrollment(archive, subset, columns)
        config = training_config(archive, subset, back_end, seed)
        speakers = everyone
        if shard:
            config = shard.mark(config, columns, *everyone.utterances("speaker").values())
            speakers = everyone[shard.cut(len(everyone), "speakers")]
        with create(output, "models", config) as file:
            shared = back_end.fit_shared(everyone, columns=columns, seed=seed, jobs=jobs)
            store_models(
                file,
                columns=columns,
                shared=shared,
                speakers=speakers.labels("gender", "region"),
                sources=speakers.sources(),
                banks=fit_speakers(back_end, shared, speakers, seed=seed, jobs=jobs),
            )
