import asyncio
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from monitor.capture.wire import KEEP_ALIVE, Outage, encode, receive
from monitor.contract import AudioBlock, Frame, Gap

planes = array_shapes(min_dims=2, max_dims=2, min_side=0)
scales = st.none() | st.floats(1e-3, 1e3)
items = st.one_of(
    st.builds(AudioBlock, arrays(np.float32, planes).map(np.transpose), st.integers(), scales),
    st.builds(Frame, arrays(np.uint16, planes) | arrays(np.uint8, (2, 4, 3)), scales),
    st.builds(Gap, st.text()),
    st.builds(Outage, st.text(), st.booleans()),
)


@given(st.lists(items, max_size=4))
def test_items_arrive_as_sent_and_a_cut_message_is_the_end(sent):
    async def main():
        reader = asyncio.StreamReader()
        reader.feed_data(KEEP_ALIVE.join(map(encode, [*sent, Gap("cut off")]))[:-1])
        reader.feed_eof()
        for item in sent:
            received = await receive(reader)
            assert type(received) is type(item)
            np.testing.assert_equal(asdict(received), asdict(item))
        with pytest.raises(asyncio.IncompleteReadError):
            await receive(reader)

    asyncio.run(main())
