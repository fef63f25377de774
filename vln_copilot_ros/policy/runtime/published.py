"""Maps the tensors of published DUET and GR-DUET checkpoints to those of our network."""

import re
from collections.abc import Mapping
from statistics import mode

from torch import Tensor

from vln_copilot_ros.core.errors import PolicyError
from vln_copilot_ros.core.files import validate
from vln_copilot_ros.policy.model.config import NetworkConfig

# Applied in order, these turn a name of ours into the published one.
_RENAMES = (
    (r"^text\.tokens", "embeddings.word_embeddings"),
    (r"^text\.positions", "embeddings.position_embeddings"),
    (r"^(text|panorama)\.modalities", "embeddings.token_type_embeddings"),
    (r"^text\.norm", "embeddings.LayerNorm"),
    (r"^text\.layers(\.\d+)\.feedforward\.expand", r"text.layers\1.intermediate.dense"),
    (r"^text\.layers(\.\d+)\.feedforward", r"text.layers\1.output"),
    (r"^text\.layers", "lang_encoder.layer"),
    (r"^panorama\.views\.0", "panorama.img_linear"),
    (r"^panorama\.views\.1", "panorama.img_layer_norm"),
    (r"^panorama\.boxes\.0", "panorama.obj_linear"),
    (r"^panorama\.boxes\.1", "panorama.obj_layer_norm"),
    (r"^panorama\.locations\.0", "panorama.loc_linear"),
    (r"^panorama\.locations\.1", "panorama.loc_layer_norm"),
    (r"^panorama\.kinds", "panorama.nav_type_embedding"),
    (r"^panorama\.input_norm", "panorama.layer_norm"),
    (r"^(panorama.*)query_key_value\.", r"\1self_attn.in_proj_"),
    (r"^(panorama.*)\.output\.", r"\1.self_attn.out_proj."),
    (r"^(panorama.*)attention_norm", r"\1norm1"),
    (r"^(panorama.*)feedforward_norm", r"\1norm2"),
    (r"^(panorama.*)expand", r"\1linear1"),
    (r"^(panorama.*)contract", r"\1linear2"),
    (r"^panorama\.layers", "panorama.pano_encoder.layers"),
    (r"^panorama\.output_norm", "panorama.pano_encoder.norm"),
    (r"^panorama", "img_embeddings"),
    (r"^planner\.steps", "global_encoder.gmap_step_embeddings"),
    (r"^planner\.distance_bias", "global_encoder.sprel_linear"),
    (r"^planner\.coarse\.positions", "global_encoder.gmap_pos_embeddings"),
    (r"^planner\.coarse\.layers", "global_encoder.encoder.x_layers"),
    (r"^planner\.coarse\.head", "global_sap_head.net"),
    (r"^planner\.fine\.positions", "local_encoder.vp_pos_embeddings"),
    (r"^planner\.fine\.layers", "local_encoder.encoder.x_layers"),
    (r"^planner\.fine\.head", "local_sap_head.net"),
    (r"^planner\.fusion_head", "sap_fuse_linear.net"),
    (r"^planner\.grounding_head", "og_head.net"),
    (r"to_text\.(query|key|value)", r"to_text.att.\1"),
    (r"(to_self|\.attention)\.(query|key|value)", r"\1.self.\2"),
    (r"(to_text|to_self|\.attention)\.output", r"\1.output.dense"),
    (r"(to_text|to_self|\.attention)\.norm", r"\1.output.norm"),
    (r"to_text", "visual_attention"),
    (r"to_self", "visn_self_att"),
    (r"feedforward\.expand", "visn_inter.dense"),
    (r"feedforward", "visn_output"),
    (r"output\.contract", "output.dense"),
    (r"output\.norm", "output.LayerNorm"),
)
_WRAPPERS = re.compile(r"^(module\.|vln_bert\.|bert\.)+")
_PRETRAINING_ONLY = re.compile(
    r"^(mlm_head|image_classifier|obj_classifier)\.|x_layers\.\d+\.lang_|\.position_ids$"
)


def published_name(name: str) -> str:
    """Return the name that DUET's checkpoints give to one of our parameters."""
    for ours, theirs in _RENAMES:
        name = re.sub(ours, theirs, name)
    return name


def navigation_tensors(checkpoint: Mapping[str, object]) -> dict[str, Tensor]:
    """Pick the tensors that navigation uses out of a fine-tuned or a pretrained checkpoint."""
    content: object = checkpoint
    for key in ("vln_bert", "state_dict"):
        if isinstance(content, Mapping):
            content = content.get(key, content)
    tensors = {
        _WRAPPERS.sub("", str(name)): value
        for name, value in (content.items() if isinstance(content, Mapping) else ())
        if isinstance(value, Tensor)
    }
    if not any(name.startswith(("lang_encoder.", "global_encoder.")) for name in tensors):
        raise PolicyError("it is not a DUET or GR-DUET checkpoint, nor one trained here")
    return {name: value for name, value in tensors.items() if not _PRETRAINING_ONLY.search(name)}


def implied_config(tensors: Mapping[str, Tensor]) -> NetworkConfig:
    """Infer a network's shape from its published tensors.

    Sizes go by majority, so that an error blames one misshapen tensor and not all the others.
    """

    def infer_size(pattern: str, axis: int) -> int:
        shapes = [value.shape for name, value in tensors.items() if re.search(pattern, name)]
        sizes = [shape[axis] for shape in shapes if len(shape) > axis]
        return mode(sizes) if sizes else 64  # Its tensors are then reported as missing.

    def count_layers(pattern: str) -> int:
        found = (re.search(pattern + r"\.(\d+)\.", name) for name in tensors)
        return 1 + max((int(match[1]) for match in found if match), default=0)

    def has(part: str) -> bool:
        return any(part in name for name in tensors)

    values = {
        "hidden": infer_size(r"LayerNorm\.weight", 0),
        "feedforward": infer_size(r"(intermediate|visn_inter)\.dense\.weight", 0),
        "text_layers": count_layers(r"lang_encoder\.layer"),
        "panorama_layers": count_layers(r"pano_encoder\.layers"),
        "local_layers": count_layers("x_layers"),
        "global_layers": count_layers("x_layers"),
        "view_width": infer_size(r"img_linear\.weight", 1),
        "box_width": infer_size(r"obj_linear\.weight", 1) if has(".obj_") else None,
        "fusion_head": has("sap_fuse_linear."),
        "grounding_head": has("og_head."),
    }
    return validate(values, NetworkConfig, "the shape of its network")
