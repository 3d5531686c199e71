"""The studies by name. Listing them imports nothing heavy.

To add one, write zoo/studies/NAME.py and give it a line here. The module has `Settings`, a
`Section` whose defaults are the full protocol, and `run(settings, workspace) -> Findings`. If
the full protocol takes long, `QUICK` holds the settings that reduce it.
"""

STUDIES = {
    "units": "McCulloch-Pitts gates and the family of unit types",
    "xor": "The perceptron learns AND and OR, fails on XOR; a hidden layer solves it",
    "hebb": "Correlation memory, Oja's rule and ocular-dominance columns",
    "kernels": "Convolution, padding, stride and pooling, step by step",
    "binding": "Triangle nodes; local against distributed codes",
    "stroop": "Colour naming against word reading (Cohen et al., 1990)",
    "word_superiority": "Interactive activation (McClelland and Rumelhart, 1981)",
    "rhyme": "Do rhymes compete? Cohort, NAM, TRACE and a recurrent network",
    "naming": "Dell's two-step model of naming errors, fitted to a patient",
    "depth": "Vanishing gradients, greedy training, Gabor filters and weight sharing",
    "tolerance": "HMAX under shift and scale, with max against sum pooling",
    "feedback": "Recurrent and top-down links on occluded digits",
    "invariance": "Spatial transformers, capsules and glimpses against more data",
    "visual_search": "Set-size effects in convolutional networks (Nicholson, 2019)",
    "search_models": "Guided Search and signal detection, fitted to search data",
    "brain_similarity": "The zoo's models against IT cortex",
    "multimodal_neurons": "Units that answer to a photo, a drawing and a name (Goh et al., 2021)",
    "typographic_attack": "A written word against the photo that it is written on",
}
