"""The numbers that shape a fit. A source of evidence keeps its own, in its own file.

They were chosen on the training splits of Nonce and Chimeras, and on other held-out words.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class MemorySettings:
    """Mem2Vec's k, beta, alpha and T. The paper gives only T = 1, at which attention is uniform."""

    neighbours: int = 32
    threshold: float = 0.7  # the cosine from which a slot's word counts as the same
    mix: float = 0.1  # more costs rank
    training_temperature: float = 0.001
    adaptation_temperature: float = 0.003


@dataclass(frozen=True)
class SlotSettings:
    min_count: int = 5  # a word that is seen less fills no slot
    most_of_a_word: int = 500  # occurrences, or function words would fill every slot
    per_context: int = 5  # occurrences for each of the study's; this bounds the memory's size
    least: int = 3  # different fillers, for a slot to be kept
    most: int = 32  # fillers that a slot keeps
    doubt: float = 4  # added to a slot's total weight, so that one with few fillers says little
    width: int = 128  # axes of the fillers' vectors that are kept, and at most half of all


@dataclass(frozen=True)
class AdapterSettings:
    blocks: tuple[str, ...] = ("sentence", "window", "before", "after", "slots")  # those in use
    max_hidden: int = 512
    episodes_per_unit: int = 1_000  # of the hidden layer; a wider one overfits a short text
    rate: float = 3e-3
    inner_pace: float = 15  # times the rate, as this layer starts from noise
    attention_pace: float = 10  # these few weights are logarithms, and have far to go
    refinement: float = 0.5  # halfway keeps most of what both the new and the old text taught


@dataclass(frozen=True)
class Settings:
    memory: MemorySettings = MemorySettings()
    slots: SlotSettings = SlotSettings()
    adapter: AdapterSettings = AdapterSettings()
    without: tuple[str, ...] = ()  # sources of evidence to switch off

    tokens_per_episode: int = 60  # fitting then takes about as long as four epochs of skip-gram
    min_episodes: int = 200  # fewer teach nothing
    max_episodes: int = 600_000  # this bounds the time on a long text
    max_contexts: int = 400_000  # for each unit of effort, up to three; most of the fit's memory
    shots: tuple[int, ...] = (1, 1, 1, 2, 2, 3, 4, 4, 8, 16)  # users mostly give few sentences
    well_trained: int = 200  # occurrences; rarer words have noisier vectors, and are drawn less
    telling: int = 500  # up to this count a word is drawn more, as its vector shows its kind better
    openings: float = 5  # extra chances for a sentence's first word, as in a definition
    rivals: int = 50_000  # words that a guess must not be mistaken for

    mixer_percent: int = 9  # of words, which the adapter never sees
    check_percent: int = 5  # of words, which neither sees
    min_words: int = 20  # in each of those parts, or their scores are noise
    mixer_hidden: int = 32  # it has only some twenty signals to go by
    mixer_trials: int = 30_000
    check_trials: int = 4_000
    encoder_trials: int = 3_000  # for its mixer, and half as many for the check; most of its time
    # The shares of trials with no spelling, an invented one, and another word's. The mixer must
    # learn caution, but the check and the confidence should reflect what users give.
    mixer_disguises: tuple[float, ...] = (0.15, 0.45, 0.12)
    check_disguises: tuple[float, ...] = (0.35, 0.15, 0.05)
    margin: float = 2  # standard errors by which a new fit must win
    skill: float = 0.7  # a median rank above this share of other words' counts as chance

    def episodes(self, tokens: float, effort: float) -> int:
        return min(int(effort * tokens / self.tokens_per_episode), self.max_episodes)
